# Each NAME_fuzzer.cpp becomes a program in fuzz/ of the build folder, linked with the rooms whose
# headers it includes. Its inputs are the files in corpus/NAME/, and those that seeds/NAME.sh writes.
# With ERECORD_FUZZ it is a libFuzzer program; otherwise it replays its inputs, as a test.
add_custom_target(fuzzers)
if(NOT ERECORD_FUZZ)
  add_library(fuzz_replay OBJECT replay.cpp)
endif()

set(room_headers_report_symbols "report/symbols/")
set(room_headers_report_cli "report/(profile|output|cli)/")
set(room_headers_report_import "report/import/")
set(room_headers_record_session "record/")

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM target)
  add_executable(${target} ${source})
  add_dependencies(fuzzers ${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  target_link_libraries(${target} PRIVATE format_capture format_elf_go format_perf_data)
  foreach(room report_symbols report_import report_cli record_session)
    file(STRINGS ${source} includes REGEX "^#include \"${room_headers_${room}}")
    if(includes)
      target_link_libraries(${target} PRIVATE ${room})
    endif()
  endforeach()

  if(ERECORD_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${target} PRIVATE fuzz_replay)
    string(REGEX REPLACE "_fuzzer$" "" name ${target})
    add_test(NAME Fuzz.ReplaysTheCorpusOf/${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:${target}>)
    set_tests_properties(Fuzz.ReplaysTheCorpusOf/${name} PROPERTIES TIMEOUT 120)
  endif()
endforeach()
