# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/small.sh
source "$SRC/tests/fuzz/seeds/small.sh"

small with-id gcc -s -Wl,--build-id
small without-id gcc -s -Wl,--build-id=none
small narrow gcc -s -m32
llvm-objcopy-19 --strip-sections without-id without-sections
