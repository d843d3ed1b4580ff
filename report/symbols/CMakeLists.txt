pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
# These two are loaded when they are first needed, so only their headers are used here.
pkg_check_modules(archive REQUIRED libarchive)
pkg_check_modules(debuginfod REQUIRED libdebuginfod)
find_library(iberty NAMES iberty REQUIRED)

erecord_room(${CMAKE_CURRENT_SOURCE_DIR}
             USES format/base format/elf format/elf/go format/capture format/perf_data report/base
             LIBRARIES PkgConfig::dw PkgConfig::deflate PkgConfig::lzma ${iberty} Threads::Threads
                       PkgConfig::xxhash ${CMAKE_DL_LIBS})
