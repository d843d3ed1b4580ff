# These tests change the machine that they run on, so CTest does not know them: only the guests of
# `./dev test-kernels` run them.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(guest_tests ${sources})
target_link_libraries(guest_tests PRIVATE test_support GTest::gmock_main)
add_dependencies(guest_tests workloads confined counted)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
add_executable(confined confined.c)
target_include_directories(confined PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(confined PRIVATE PkgConfig::seccomp)
set_target_properties(confined PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)
