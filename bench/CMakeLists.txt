find_package(benchmark REQUIRED)

# One program for each NAME_benchmark.cpp.
file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support benchmark::benchmark_main
                        tape record_session report_cli)
endforeach()

add_executable(fleet_simulator EXCLUDE_FROM_ALL fleet_simulator.cpp)
target_link_libraries(fleet_simulator PRIVATE format_capture)
