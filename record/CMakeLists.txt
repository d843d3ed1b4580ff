pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf)

# A room uses only those that come before it here.
set(basics format/base format/elf record/model record/system)
erecord_room(model USES format/base format/elf format/capture)
erecord_room(system USES format/base)
erecord_room(system/proc USES ${basics})

set(source ${basics} format/capture record/system/proc record/source)
erecord_room(source USES ${basics} format/capture LIBRARIES PkgConfig::zlib)
erecord_room(source/perf USES ${source} bpf/arch bpf/core LIBRARIES bpf_walkers Threads::Threads)
erecord_room(source/bpf USES ${source} record/source/perf bpf/core
             LIBRARIES bpf_objects PkgConfig::libbpf)
add_subdirectory(source/bpf/alloc/sampler)
erecord_subfolders(events source/bpf)
foreach(name IN LISTS events)
  erecord_room(source/bpf/${name} USES ${source} record/source/bpf record/source/perf
               bpf/event/${name})
  list(APPEND event_rooms record/source/bpf/${name})
endforeach()

target_link_libraries(record_source_bpf_alloc PRIVATE packed_sampler)

erecord_room(process USES ${basics})
erecord_room(process/live USES ${basics} record/system/proc record/process)

set(unwind ${basics} record/process record/stack/unwind)
set(runtime ${unwind} record/stack/runtime)
erecord_room(stack/unwind USES ${basics} record/process
             LIBRARIES PkgConfig::dw PkgConfig::zlib PkgConfig::zstd)
erecord_room(stack/infer USES ${unwind})
erecord_room(stack/runtime USES ${unwind})
erecord_room(stack/perf_map USES ${runtime})
erecord_room(stack/heap USES ${runtime})
erecord_room(stack/labels USES ${runtime} format/capture)

# Each CPU and each runtime is a folder. A runtime may have a folder in it for each CPU.
erecord_subfolders(cpus stack/arch)
erecord_subfolders(runtimes stack/runtime)
foreach(cpu IN LISTS cpus)
  erecord_room(stack/arch/${cpu} USES ${unwind})
  list(APPEND registered record/stack/arch/${cpu})
endforeach()
foreach(name IN LISTS runtimes)
  set(uses ${runtime})
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/format/elf/${name})
    list(APPEND uses format/elf/${name})
  endif()
  erecord_room(stack/runtime/${name} USES ${uses})
  list(APPEND registered record/stack/runtime/${name})
  erecord_subfolders(ports stack/runtime/${name})
  foreach(cpu IN LISTS ports)
    erecord_room(stack/runtime/${name}/${cpu}
                 USES ${uses} record/stack/runtime/${name} record/stack/arch/${cpu})
    list(APPEND registered record/stack/runtime/${name}/${cpu})
  endforeach()
endforeach()
erecord_room(stack USES ${runtime} record/stack/infer record/stack/perf_map record/stack/heap
                        record/stack/labels format/capture ${registered})

# It is the one source that ereport links.
erecord_room(source/perf_data USES ${source} format/perf_data record/process record/stack/unwind)

erecord_room(aggregate USES ${basics} format/capture)
erecord_room(output USES ${basics} format/capture)

set(stages record/process record/stack record/aggregate)
erecord_room(pipeline USES ${basics} ${stages})
erecord_room(session USES ${source} ${stages} record/source/perf record/source/bpf
                          ${event_rooms} record/process/live record/pipeline record/output)
# No tick passes through this code, and all of it counts in the recorder's memory.
foreach(room record_session record_model record_stack_heap record_stack_labels
             record_source_bpf_alloc record_source_bpf_counter record_source_bpf_waits)
  target_compile_options(${room} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
erecord_arrows(. format/base record/session)
erecord_program(erecord main.cpp record_session)
