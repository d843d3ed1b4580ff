# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/small.sh
source "$SRC/tests/fuzz/seeds/small.sh"
# shellcheck source=tests/fuzz/seeds/go_table.sh
source "$SRC/tests/fuzz/seeds/go_table.sh"

small odd-frames gcc -s "$SRC/tests/workloads/frames.S"
small no-index gcc -s -Wl,--no-eh-frame-hdr
small no-unwind-data gcc -s -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
small narrow gcc -s -m32
