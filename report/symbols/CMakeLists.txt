pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
# libdebuginfod is loaded when it is first needed, so only its header is used here.
pkg_check_modules(debuginfod REQUIRED libdebuginfod)
find_library(iberty NAMES iberty REQUIRED)

erecord_room(report_symbols)
target_link_libraries(report_symbols PUBLIC format
                      PRIVATE PkgConfig::dw PkgConfig::elf PkgConfig::zstd PkgConfig::deflate
                              PkgConfig::lzma ${iberty} Threads::Threads ${CMAKE_DL_LIBS})
