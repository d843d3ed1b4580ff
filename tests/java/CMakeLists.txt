erecord_tests(java_tests record_session PkgConfig::re2)
add_dependencies(java_tests workloads erecord ereport)

# Into build/java, for the oldest version, so that every JDK runs the same classes.
find_program(JAVAC javac REQUIRED)
file(REAL_PATH ${JAVAC} javac)
cmake_path(GET javac PARENT_PATH bin)
set(folder ${PROJECT_BINARY_DIR}/java)
file(GLOB programs CONFIGURE_DEPENDS programs/*.java)
add_custom_command(
  OUTPUT ${folder}/Probe.class
  COMMAND ${JAVAC} -Xlint:all,-options,-serial -Werror -encoding UTF-8 --release 8 -d ${folder} ${programs}
  DEPENDS ${programs})
add_custom_target(workload_java DEPENDS ${folder}/Probe.class)
add_library(workload_calls MODULE programs/calls.c)
target_include_directories(workload_calls SYSTEM PRIVATE ${bin}/../include ${bin}/../include/linux)
target_compile_options(workload_calls PRIVATE -O2 -g -Wall -Wextra -fno-optimize-sibling-calls)
set_target_properties(workload_calls PROPERTIES OUTPUT_NAME calls PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${folder})
add_dependencies(java_tests workload_java workload_calls)
