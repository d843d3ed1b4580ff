# shellcheck shell=bash
# small OUTPUT COMPILER [FLAG...] builds small.c into a library of a few kilobytes.
small() {
    "${@:2}" -O2 -shared -fPIC -nostdlib -Wl,-z,max-page-size=16,-z,common-page-size=16 \
        -Wl,-z,noseparate-code,-z,norelro "$SRC/tests/fuzz/seeds/small.c" -o "$1"
}
