# It links no C library, so that it takes each function from whichever the program has. Before
# glibc 2.34, dlsym is in libdl.
add_library(erecord_alloc SHARED c_library.c extensions.c sampling.c)
target_include_directories(erecord_alloc PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(erecord_alloc PRIVATE _GNU_SOURCE)
target_compile_options(erecord_alloc PRIVATE -O2 -g0 -Wall -Wextra -fno-builtin -fno-plt
                       -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE
                       -fno-sanitize=all $<$<BOOL:${ERECORD_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(erecord_alloc PRIVATE -mno-outline-atomics -mbranch-protection=none)
endif()
target_link_options(erecord_alloc PRIVATE -nostdlib -fno-sanitize=all LINKER:--build-id
                    LINKER:-z,now LINKER:-z,noexecstack LINKER:--no-as-needed -l:libdl.so.2
                    LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/writable_symbols.ld)
set_target_properties(erecord_alloc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS erecord_alloc LIBRARY DESTINATION lib/erecord)
erecord_arrows(. bpf/event/alloc)

# The recorder carries it as it does the BPF objects.
set(name sampler)
set(object ${CMAKE_CURRENT_BINARY_DIR}/sampler.so)
add_custom_command(
  OUTPUT ${object}.gz
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:erecord_alloc> ${object}
  COMMAND gzip -9nf ${object}
  DEPENDS erecord_alloc)
configure_file(${PROJECT_SOURCE_DIR}/bpf/packed_object.S.in sampler.S @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/sampler.S PROPERTIES OBJECT_DEPENDS ${object}.gz)
add_library(packed_sampler STATIC ${CMAKE_CURRENT_BINARY_DIR}/sampler.S)
set_property(GLOBAL APPEND PROPERTY ERECORD_LIBRARY_ROOMS packed_sampler)
