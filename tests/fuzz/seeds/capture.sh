# shellcheck shell=bash
encode() {
    protoc -I "$SRC" --encode=ecap.pb.Capture "$SRC/format/capture.proto"
}

first='chunks {
  recording_id: 1 end_ns: 1000000000
  origin { frequency_hz: 99 period_ns: 10101010 host_name: "box" labels { key: "a" value: "b" } }
  first_ids { module: 1 process: 1 thread: 1 function: 1 frame: 1 node: 1 }
  modules { path: "app" build_id: "12345678" segments { address: 4096 size: 4096 } }
  modules { kind: KERNEL path: "[kernel]" } modules { kind: INTERPRETED path: "python" }
  modules { kind: ANONYMOUS path: "[jit:7]" } modules { kind: VDSO image: "\177ELF" }
  processes { pid: 7 name: "app" executable: 1 cgroup: "c" arguments: "x" }
  threads { process: 1 tid: 7 name: "app" }
  functions { name: "f" file: "a.c" start_line: 1 } functions { mangled: "_Z1gv" }
  frames { module: [1, 2, 3, 4, 5] address_delta: [16, 1, 1, 1, 1] flags: [1, 0, 2, 0, 0] }
  names { frame_delta: [1, 0, 1, 1] function: [1, 2, 1, 1] line: [3, 4, 0, 5] }
  nodes { parent_distance: [0, 0, 0, 3, 1] frame_delta: [1, 1, 1, 1, 1] }
  mappings { process: 1 module: 1 start: 4096 size: 4096 }
  samples { count: [2, 1] thread: [1, 1] user_stack_delta: [5, -4] kernel_stack_delta: [2, -2]
            interpreter_stack_delta: [0, 3] ending: [0, 3] time_ns_delta: [5, 5] }
  waits { count: 1 thread: 1 user_stack_delta: 1 blocked_ns: 9 runnable_ns: 1 }
  books { taken: 5 written: 3 in_flight: 1 lost { reason: "ring_full" samples: 1 } }
  health { recorder_cpu_ns: 1 maps { name: "ring" capacity: 8 peak: 1 } } warnings: "w"
}'
after_a_gap='chunks {
  recording_id: 1 sequence: 2 start_ns: 2000000000 end_ns: 3000000000 last: true
  first_ids { module: 7 process: 3 thread: 3 function: 4 frame: 7 node: 7 }
  nodes { parent_distance: [1, 7] frame_delta: [1, 3] }
  samples { count: [1, 1] thread: [1, 1] user_stack_delta: [7, 1] }
  books { taken: 9 written: 8 lost { reason: "ring_full" samples: 1 } }
}'

encode <<<"$first $after_a_gap" >chunks
{
    printf '\x5e\x2a\x4d\x18\x0c\0\0\0ERECORD\n\1\0\0\0'
    encode <<<"$first" | zstd -q
    encode <<<"$after_a_gap" | zstd -q
} >file
{ gzip -c file && cat file; } >joined
