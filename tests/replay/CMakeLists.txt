add_library(case_file STATIC case_file.cpp)
target_link_libraries(case_file PUBLIC tape record_process)

# A case holds the binaries that were mapped, which are not ours to commit. So the cases are
# recorded once for each run of the tests, and then replayed by a program that has no source.
add_executable(record_case record_case.cpp)
target_link_libraries(record_case PRIVATE case_file record_session)
add_executable(record_cases_tests record_cases_test.cpp)
target_link_libraries(record_cases_tests PRIVATE test_support GTest::gmock_main)
add_dependencies(record_cases_tests record_case workloads workload_java ereport)
gtest_discover_tests(record_cases_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT 300 FIXTURES_SETUP cases)

# It needs the cases of an arm64 guest, so only `./dev test-kernels` runs it.
add_executable(look_ahead_tests look_ahead_test.cpp)
target_link_libraries(look_ahead_tests PRIVATE test_support GTest::gmock_main case_file record_stack)

add_executable(replay_tests replay_test.cpp)
target_link_libraries(replay_tests PRIVATE test_support GTest::gmock_main case_file record_pipeline)
add_dependencies(replay_tests ereport)
gtest_discover_tests(replay_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT 300 FIXTURES_REQUIRED cases)
