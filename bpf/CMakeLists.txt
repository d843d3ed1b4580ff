find_program(BPF_CLANG NAMES clang clang-14 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

set(object ${CMAKE_CURRENT_BINARY_DIR}/profiler.bpf.o)
set(skeleton ${PROJECT_BINARY_DIR}/generated/bpf/profiler.skel.h)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
add_custom_command(
  OUTPUT ${skeleton}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${ERECORD_WERROR}>:-Werror>
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -I${PROJECT_SOURCE_DIR}
          -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/profiler.bpf.c -o ${object}.debug
  # Linking drops the DWARF and keeps the BTF.
  COMMAND ${BPFTOOL} gen object ${object} ${object}.debug
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated/bpf
  COMMAND ${BPFTOOL} gen skeleton ${object} name profiler_bpf > ${skeleton}.new
  COMMAND ${CMAKE_COMMAND} -E rename ${skeleton}.new ${skeleton}
  DEPENDS profiler.bpf.c ${headers}
  COMMAND_EXPAND_LISTS)
add_custom_target(bpf_skeleton DEPENDS ${skeleton})

add_library(bpf_programs INTERFACE)
add_dependencies(bpf_programs bpf_skeleton)
target_include_directories(bpf_programs SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
