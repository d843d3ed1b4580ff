pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/symbols/CMakeLists.txt)
  add_subdirectory(symbols)
endif()

file(GLOB sources CONFIGURE_DEPENDS profile/*.cpp output/*.cpp cli/*.cpp)
if(sources)
  add_library(report STATIC ${sources})
  erecord_product_target(report)
  target_link_libraries(report PUBLIC format report_symbols)
  erecord_program(ereport main.cpp report)
endif()
