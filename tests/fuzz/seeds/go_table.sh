# shellcheck shell=bash
# A real Go program is too large to mutate well, so the seeds are tables of one function.
for format in 2 16 18 20; do
    gcc -DFORMAT=$format -nostdlib -static -s -Wl,-n,--build-id=none,--no-warn-rwx-segments \
        "$SRC/tests/fuzz/seeds/go_table.S" -o named-$format
    objcopy --rename-section .gopclntab=.data.rel.ro named-$format merged-$format
done
