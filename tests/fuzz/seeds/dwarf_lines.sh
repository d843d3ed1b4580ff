# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/small.sh
source "$SRC/tests/fuzz/seeds/small.sh"

for version in 3 4 5; do
    small library clang -gdwarf-$version
    objcopy --dump-section .debug_line=version-$version library
done
rm library
