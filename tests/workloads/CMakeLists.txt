# Programs with a known answer, built into workloads/. None keeps frame pointers unless it says so.
add_custom_target(workloads ALL)
set(folder ${PROJECT_BINARY_DIR}/workloads)

# workload(NAME SOURCE... [SHARED] [FLAGS ...]); the flags go to both compiler and linker.
function(workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SHARED "" FLAGS)
  set(target workload_${name})
  if(arg_SHARED)
    add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
  else()
    add_executable(${target} ${arg_UNPARSED_ARGUMENTS})
  endif()
  target_compile_options(${target} PRIVATE -O2 -g -Wall -Wextra -fomit-frame-pointer -fno-builtin
                         -fno-optimize-sibling-calls ${arg_FLAGS})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_link_options(${target} PRIVATE -fuse-ld=bfd ${arg_FLAGS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX ""
                        RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(workloads ${target})
endfunction()

# A static one, from which all unwind data is then taken out.
function(hidden_workload name)
  workload(${name}_hidden ${ARGN} FLAGS -static)
  add_custom_command(TARGET workload_${name}_hidden POST_BUILD
                     COMMAND ${CMAKE_OBJCOPY} -R .eh_frame -R .eh_frame_hdr -R .debug_frame
                             $<TARGET_FILE:workload_${name}_hidden>)
endfunction()

# musl-gcc cannot build for the other CPU. The loader is copied, so that it goes along into a guest.
function(musl_workload name)
  set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-musl)
  set(libraries ${CMAKE_SYSROOT}/usr/lib/${triplet})
  configure_file(${libraries}/libc.so ${folder}/ld-musl.so COPYONLY)
  workload(${name} ${ARGN} -B${libraries} -isystem${CMAKE_SYSROOT}/usr/include/${triplet})
  target_link_options(workload_${name} PRIVATE -L${libraries} LINKER:--dynamic-linker=${folder}/ld-musl.so)
endfunction()

if(CMAKE_CROSSCOMPILING)
  string(REPLACE aarch64 arm64 go_arch ${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE x86_64 amd64 go_arch ${go_arch})
  set(go_target GOARCH=${go_arch}
      "CC=${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS} --sysroot=${CMAKE_SYSROOT}")
endif()

function(go_workload name cgo)
  add_custom_command(
    OUTPUT ${folder}/${name}
    COMMAND ${CMAKE_COMMAND} -E env ${go_target} CGO_ENABLED=${cgo}
            ${GO} build -o ${folder}/${name} ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${ARGN}
    VERBATIM)
  add_custom_target(workload_${name} DEPENDS ${folder}/${name})
  add_dependencies(workloads workload_${name})
endfunction()

set(frames ${CMAKE_SYSTEM_PROCESSOR}/frames.S)
workload(stacks stacks.c ${frames})
workload(stacks_static stacks.c ${frames} FLAGS -static)
workload(stacks_bare_start stacks.c ${frames} ${CMAKE_SYSTEM_PROCESSOR}/start.S FLAGS -nostartfiles)
hidden_workload(stacks stacks.c ${frames})
hidden_workload(recursion recursion.c)
hidden_workload(chain chain.c)
hidden_workload(impostor impostor.c)
musl_workload(stacks_musl stacks.c ${frames} FLAGS)
musl_workload(stacks_musl_static stacks.c ${frames} FLAGS -static)
workload(own_blocks own_blocks.c)
musl_workload(own_blocks_musl own_blocks.c FLAGS)
musl_workload(own_blocks_musl_static own_blocks.c FLAGS -static)
workload(small_jit small_jit.c ${CMAKE_SYSTEM_PROCESSOR}/generated.S)
workload(oddities oddities.c)
workload(recursion recursion.c)
workload(fibers fibers.c ${frames})
workload(fibers_static fibers.c ${frames} FLAGS -static -DWITHOUT_BOOST)
workload(vhost vhost.c)
workload(jumps jumps.cpp)
workload(jumps_static jumps.cpp FLAGS -static)
workload(jumps_framed jumps.cpp FLAGS -fno-omit-frame-pointer -static-libgcc)
workload(shares shares.c)
workload(shares_other shares.c FLAGS -DOTHER_BUILD)

set(alpha -DWORK=alpha_work -DFRAME_BYTES=256)
set(beta -DWORK=beta_work -DFRAME_BYTES=1024)
# Bound at the start, as tests take any unnamed code of theirs for a lost name, and the stub for
# lazy binding has none.
workload(alpha twin.c FLAGS ${alpha} -no-pie -Wl,-z,now)
workload(beta twin.c FLAGS ${beta} -no-pie -Wl,-z,now)
workload(alpha.so twin.c SHARED FLAGS ${alpha})
workload(beta.so twin.c SHARED FLAGS ${beta})
workload(plugins plugins.c)
workload(shuffle_alpha shuffle.c FLAGS -DHOST=in_alpha -DFRAME_BYTES=256 -no-pie)
workload(shuffle_beta shuffle.c FLAGS -DHOST=in_beta -DFRAME_BYTES=1024 -no-pie)
workload(crowd crowd.c)
workload(family family.c)
workload(garbler.so garbler.c SHARED)
workload(scarce.so scarce.c SHARED)

string(HEX "churn-id...." churn_id)
workload(churn churn.c FLAGS -Wl,--build-id=0x${churn_id})
workload(launch launch.c)
workload(waits waits.c)
workload(stalls stalls.c)
workload(heap heap.c)
workload(heap_static heap.c FLAGS -static)
musl_workload(heap_musl heap.c FLAGS)
workload(operators operators.cpp)
workload(operators.so operators.cpp SHARED)
workload(leaky.so leaky.c SHARED)
workload(faulty_writes.so faulty_writes.c SHARED)
workload(paced paced.c)
workload(periodic periodic.c)
workload(other_kernel.so other_kernel.c SHARED)

workload(chain chain.c)
workload(chain_framed chain.c FLAGS -fno-omit-frame-pointer)
# clang 14 describes no epilogue on arm64, and a prologue only at its end.
add_custom_command(
  OUTPUT chain_clang.o
  COMMAND ${BPF_CLANG} --target=${CMAKE_LIBRARY_ARCHITECTURE} --sysroot=${CMAKE_SYSROOT}/ -O2 -g
          -fPIE -fno-optimize-sibling-calls -c ${CMAKE_CURRENT_SOURCE_DIR}/chain.c
          -o chain_clang.o
  DEPENDS chain.c spin.h)
workload(chain_clang ${CMAKE_CURRENT_BINARY_DIR}/chain_clang.o)
set_target_properties(workload_chain_clang PROPERTIES LINKER_LANGUAGE C)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  workload(chain_guarded chain.c FLAGS -mbranch-protection=bti+pac-ret+leaf+b-key)
else()
  workload(chain_guarded chain.c FLAGS -fcf-protection)
  workload(stacks32 stacks.c FLAGS -m32)
  workload(stacks32_bare stacks.c
           FLAGS -m32 -g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer)
  workload(gaps gaps.c)
  workload(gaps_framed gaps.c FLAGS -fno-omit-frame-pointer)
endif()

find_program(GO go REQUIRED)
go_workload(leaf_go 0 leaf.go)
go_workload(heap_go 0 heap.go)
go_workload(switches_go 0 switches.go)
go_workload(switches_cgo 1 switches.go switches_cgo.go)
go_workload(leaf_cgo 1 leaf.go leaf_cgo.go)

# Request labels, under each model of thread-local storage.
set(labelled labelled.c labelled_second.c)
set(headers -I${PROJECT_SOURCE_DIR}/include -pthread)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(by_descriptor -mtls-dialect=desc)
  set(by_module -mtls-dialect=trad)
else()
  set(by_descriptor -mtls-dialect=gnu2)
endif()
# Clang before 19 has only each CPU's default.
if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
  unset(by_descriptor)
  unset(by_module)
endif()
workload(labelled ${labelled} FLAGS ${headers})
target_link_options(workload_labelled PRIVATE LINKER:--export-dynamic-symbol=otel_thread_ctx_v1)
workload(labelled_initial.so ${labelled} SHARED FLAGS ${headers} -ftls-model=initial-exec)
workload(labelled_module.so ${labelled} SHARED FLAGS ${headers} ${by_module})
workload(labelled_descriptor.so ${labelled} SHARED FLAGS ${headers} ${by_descriptor})
workload(labelled_host labelled_host.c)
musl_workload(labelled_musl_static ${labelled} FLAGS ${headers} -static)
musl_workload(labelled_musl_module.so ${labelled} SHARED FLAGS ${headers} ${by_module})
musl_workload(labelled_musl_descriptor.so ${labelled} SHARED FLAGS ${headers} ${by_descriptor})
musl_workload(labelled_musl_host labelled_host.c FLAGS)
go_workload(labelled_go 0 labelled.go)
