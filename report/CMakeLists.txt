pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(md REQUIRED IMPORTED_TARGET GLOBAL libmd)
# It is loaded when it is first needed, so only its header is used here.
pkg_check_modules(curl REQUIRED libcurl)

erecord_room(base USES format/base)
add_subdirectory(symbols)

# Makes each text file `dir/x` includable as a string literal: #include "report/dir/x.inc".
function(embed_text)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/report/${file}.inc
         CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  endforeach()
endfunction()

file(GLOB texts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     output/*.sql fleet/*.sql page/*.html page/*.css page/*.js)
embed_text(${texts})
erecord_proto(pprof_proto output/pprof.proto)

erecord_room(import USES format/base format/elf format/capture format/perf_data record/model
                         record/source/perf_data record/process/live record/stack record/pipeline
                         report/symbols)
erecord_room(input USES format/base format/capture format/perf_data report/base report/symbols
                        report/import
             LIBRARIES PkgConfig::re2)
erecord_room(waits USES format/base report/base)
erecord_room(profile USES format/base format/elf format/capture record/model report/base
                          report/input report/symbols report/waits
             LIBRARIES PkgConfig::re2 PkgConfig::xxhash)
erecord_room(fleet/clickhouse USES format/base report/base report/symbols)
erecord_room(fleet USES format/base format/capture report/base report/input report/profile
                        report/fleet/clickhouse
             LIBRARIES Threads::Threads)
set(of_fleet format/base format/elf format/capture report/input report/profile report/fleet
             report/fleet/clickhouse)
erecord_room(fleet/push USES ${of_fleet} report/symbols LIBRARIES PkgConfig::xxhash)
erecord_room(fleet/read USES ${of_fleet})
erecord_room(annotate/decode USES format/base report/symbols)
erecord_room(annotate/arm64 USES format/base report/annotate/decode)
erecord_room(annotate/x86_64 USES report/annotate/decode)
erecord_room(annotate USES format/base format/elf report/base report/symbols report/profile
                           report/annotate/decode report/annotate/arm64 report/annotate/x86_64
             LIBRARIES PkgConfig::md)
erecord_room(pgo USES format/base format/elf report/symbols report/profile report/annotate
                      report/annotate/decode)
erecord_room(output USES format/base format/elf format/capture record/model report/base
                         report/input report/symbols report/waits report/profile report/annotate
                         report/fleet
             LIBRARIES pprof_proto PkgConfig::sqlite PkgConfig::zlib)
erecord_room(cli USES format/base format/capture record/model report/base report/input
                      report/import
                      report/symbols report/waits report/profile report/output
                      report/annotate report/pgo
                      report/fleet report/fleet/push report/fleet/read
             LIBRARIES Threads::Threads)

erecord_arrows(. format/base report/base report/output report/cli)
erecord_program(ereport main.cpp report_cli)
