cmake_minimum_required(VERSION 3.25)
project(erecord VERSION 0.1.0 LANGUAGES C CXX ASM)

option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(ERECORD_WERROR "Treat compiler warnings in the product's source as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
# Line tables let the two programs profile themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# As in BPF programs, so that the same bytes mean the same on either CPU.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-fsigned-char)
endif()

include(GNUInstallDirs)
include(cmake/Rooms.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET GLOBAL libelf)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)

add_subdirectory(format)
add_subdirectory(bpf)
add_subdirectory(record)
add_subdirectory(report)

# For `./dev demo`. Debian's static SQLite still has its symbols, and its shared one does not.
add_executable(demo EXCLUDE_FROM_ALL scripts/demo.c)
target_link_libraries(demo PRIVATE libsqlite3.a m)
add_subdirectory(packaging)

get_property(arrows GLOBAL PROPERTY ERECORD_ARROWS)
file(WRITE ${PROJECT_BINARY_DIR}/rooms.txt ${arrows})

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
