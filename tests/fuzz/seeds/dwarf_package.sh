# shellcheck shell=bash
for version in 4 5; do
    gcc -O2 "-gdwarf-$version" -gsplit-dwarf -c "$SRC/tests/fuzz/seeds/small.c" -o "gcc$version.o"
done
clang -O2 -gdwarf-5 -gsplit-dwarf -c "$SRC/tests/fuzz/seeds/small.c" -o clang.o
dwp gcc4.dwo -o gnu
llvm-dwp-19 gcc5.dwo clang.dwo -o llvm
objcopy --compress-debug-sections=zlib llvm zlib
rm ./*.o ./*.dwo
