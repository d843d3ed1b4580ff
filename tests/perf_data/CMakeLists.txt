add_executable(chains chains.c)
target_compile_definitions(chains PRIVATE _GNU_SOURCE)
target_compile_options(chains PRIVATE -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls)
target_include_directories(chains PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(chains PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)

add_library(perf_script STATIC perf_script.cpp)
target_link_libraries(perf_script PUBLIC test_support PRIVATE PkgConfig::re2)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(perf_data_tests ${sources})
target_link_libraries(perf_data_tests PRIVATE perf_script format_perf_data GTest::gmock_main)
add_dependencies(perf_data_tests chains workloads erecord ereport)
gtest_discover_tests(perf_data_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 300)

# Only `./dev test-kernels 'PerfGuest.*'` runs these.
add_executable(perf_guest_tests in_guest.cpp)
target_link_libraries(perf_guest_tests PRIVATE perf_script GTest::gmock_main)
add_dependencies(perf_guest_tests chains workload_stacks workload_stacks_static ereport)
