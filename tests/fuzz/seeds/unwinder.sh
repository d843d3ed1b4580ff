# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/small.sh
source "$SRC/tests/fuzz/seeds/small.sh"
# shellcheck source=tests/fuzz/seeds/go_table.sh
source "$SRC/tests/fuzz/seeds/go_table.sh"

small odd-frames gcc -s "$SRC/tests/workloads/x86_64/frames.S"
clang --target=aarch64-linux-gnu -fuse-ld=lld -s -shared -nostdlib -Wl,-z,max-page-size=16,-z,norelro \
    "$SRC/tests/workloads/aarch64/frames.S" -o arm64-frames
small no-index gcc -s -Wl,--no-eh-frame-hdr
small no-unwind-data gcc -s -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
small narrow gcc -s -m32
small debug-frame gcc -g1 -gz -fno-asynchronous-unwind-tables
small sframe gcc -s -Wa,--gsframe
objcopy -R .eh_frame -R .eh_frame_hdr sframe
