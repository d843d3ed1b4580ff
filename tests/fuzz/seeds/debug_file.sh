# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/small.sh
source "$SRC/tests/fuzz/seeds/small.sh"

small gcc g++ -g
small clang clang -gdwarf-4
objcopy --compress-debug-sections=zlib gcc zlib
objcopy --compress-debug-sections=zlib-gnu gcc zlib-gnu
objcopy --compress-debug-sections=zstd gcc zstd
objcopy --strip-debug --only-keep-debug gcc inner
xz -0 inner
objcopy --strip-all --add-section .gnu_debugdata=inner.xz --add-gnu-debuglink=gcc gcc mini
rm inner.xz
