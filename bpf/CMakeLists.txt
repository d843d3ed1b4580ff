find_program(BPF_CLANG NAMES clang clang-14 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated/bpf)
file(MAKE_DIRECTORY ${generated})

# Each NAME.bpf.c is an object of its own, which the recorder finds by that name.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.bpf.c)
function(compile_bpf name source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  add_custom_command(
    OUTPUT ${object} ${object}.gz
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${ERECORD_WERROR}>:-Werror>
            ${ARGN} -DBPF_FOR_${CMAKE_SYSTEM_PROCESSOR} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I${PROJECT_SOURCE_DIR} --sysroot=${CMAKE_SYSROOT}/
            -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -MD -MF ${object}.d -MT ${object} -c ${source} -o ${object}.debug
    # Linking drops the DWARF and keeps the BTF.
    COMMAND ${BPFTOOL} gen object ${object} ${object}.debug
    COMMAND gzip -9nkf ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS)
  configure_file(packed_object.S.in ${name}.S @ONLY)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}.S
                              PROPERTIES OBJECT_DEPENDS ${object}.gz)
  target_sources(bpf_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
endfunction()

# The object that is always loaded has a skeleton, which holds it unpacked instead.
set(skeleton ${generated}/cpu.skel.h)
add_custom_command(
  OUTPUT ${skeleton}
  COMMAND ${BPFTOOL} gen skeleton cpu.bpf.o name cpu_bpf > ${skeleton}.new
  COMMAND ${CMAKE_COMMAND} -E rename ${skeleton}.new ${skeleton}
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/cpu.bpf.o)
add_library(bpf_objects STATIC ${skeleton})
set_property(GLOBAL APPEND PROPERTY ERECORD_LIBRARY_ROOMS bpf_objects)

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(kind "")
  if(source MATCHES "/(runtime/${name}|stage)/[^/]+$")
    set(kind -DSERVES_EVERY_EVENT)
  endif()
  compile_bpf(${name} ${source} ${kind})
  compile_bpf(${name}_old ${source} ${kind} -DFOR_OLD_KERNELS)
  string(APPEND rows " X(${name})")
endforeach()
file(CONFIGURE OUTPUT ${generated}/objects.h CONTENT "#define FOR_EACH_BPF_OBJECT(X)@rows@\n" @ONLY)
target_include_directories(bpf_objects SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)

# The runtimes' walkers once more, as functions of the recorder: walk_NAME.
file(GLOB walkers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/*/*.bpf.c)
foreach(source IN LISTS walkers)
  cmake_path(GET source STEM name)
  file(CONFIGURE OUTPUT ${generated}/walk_${name}.c
       CONTENT "#define WALKER_FUNCTION walk_@name@\n#include \"@source@\"\n" @ONLY)
  list(APPEND walker_sources ${generated}/walk_${name}.c)
  string(APPEND walker_rows " X(${name})")
endforeach()
file(CONFIGURE OUTPUT ${generated}/walkers.h
     CONTENT "#define FOR_EACH_WALKER(X)@walker_rows@\n" @ONLY)
add_library(bpf_walkers STATIC core/in_recorder.c ${walker_sources})
target_include_directories(bpf_walkers PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(bpf_walkers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(bpf_walkers PRIVATE -g1 -fno-strict-aliasing -Wall -Wno-unknown-pragmas
                       $<$<BOOL:${ERECORD_WERROR}>:-Werror>)
set_property(GLOBAL APPEND PROPERTY ERECORD_LIBRARY_ROOMS bpf_walkers)

erecord_subfolders(cpus arch)
list(REMOVE_ITEM cpus common)
erecord_arrows(arch/common)
foreach(cpu IN LISTS cpus)
  erecord_arrows(arch/${cpu} bpf/arch/common)
  list(APPEND cpu_rooms bpf/arch/${cpu})
endforeach()
erecord_arrows(arch ${cpu_rooms})
erecord_arrows(core bpf/arch format/base)
erecord_arrows(runtime bpf/core record/stack/runtime)
erecord_arrows(labels bpf/core record/stack/labels)
# A runtime's half here reads the layout that its half in the recorder declares.
erecord_subfolders(runtimes runtime)
foreach(name IN LISTS runtimes)
  erecord_arrows(runtime/${name} bpf/core bpf/labels bpf/runtime record/stack/runtime/${name})
  list(APPEND registered bpf/runtime/${name})
  erecord_subfolders(ports runtime/${name})
  foreach(cpu IN LISTS ports)
    erecord_arrows(runtime/${name}/${cpu} bpf/runtime/${name})
    list(APPEND registered bpf/runtime/${name}/${cpu})
  endforeach()
endforeach()
erecord_arrows(. ${registered})
erecord_arrows(stage bpf bpf/labels)
erecord_subfolders(events event)
foreach(name IN LISTS events)
  erecord_arrows(event/${name} bpf bpf/core format/base)
endforeach()
