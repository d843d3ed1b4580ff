# shellcheck shell=bash
for source in chain stacks; do
    for level in -Os -O2; do
        gcc "$level" -D_GNU_SOURCE -fstack-clash-protection -c "$SRC/tests/workloads/$source.c" -o object
        objcopy -O binary -j .text object "$source$level"
    done
done
for cpu in x86_64 aarch64; do
    for source in frames generated; do
        clang "--target=$cpu-linux-gnu" -c "$SRC/tests/workloads/$cpu/$source.S" -o "$cpu-$source"
    done
done
rm object
