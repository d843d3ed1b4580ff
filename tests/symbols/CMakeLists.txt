erecord_tests(symbols_tests report_symbols)
add_dependencies(symbols_tests ereport erecord workloads)

# Programs that are too slow to build in each test. The benchmark uses them too.
set(folder ${PROJECT_BINARY_DIR}/workloads)
add_executable(workload_containers programs/containers.cpp)
target_compile_options(workload_containers PRIVATE -O2 -g)
set_target_properties(workload_containers PROPERTIES OUTPUT_NAME containers
                      RUNTIME_OUTPUT_DIRECTORY ${folder})

# Debian's comes first, since another would bring another standard library.
find_program(RUSTC rustc HINTS /usr/bin REQUIRED)
add_custom_command(
  OUTPUT ${folder}/shop
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
  COMMAND ${RUSTC} -O -g ${CMAKE_CURRENT_SOURCE_DIR}/programs/shop.rs -o ${folder}/shop
  DEPENDS programs/shop.rs)
add_custom_target(workload_shop DEPENDS ${folder}/shop)
add_dependencies(symbols_tests workload_containers workload_shop)
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}
               CALL add_dependencies workloads workload_containers workload_shop)
