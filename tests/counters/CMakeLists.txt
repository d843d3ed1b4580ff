add_executable(counted counted.c)
target_compile_definitions(counted PRIVATE _GNU_SOURCE)
target_compile_options(counted PRIVATE -O2 -g -fno-optimize-sibling-calls)
target_include_directories(counted PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(counted PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)

add_library(clock_as_pmu MODULE clock_as_pmu.c)
target_compile_definitions(clock_as_pmu PRIVATE _GNU_SOURCE)
set_target_properties(clock_as_pmu PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)

erecord_tests(counters_tests)
add_dependencies(counters_tests counted clock_as_pmu erecord ereport)
