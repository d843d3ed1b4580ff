#!/usr/bin/env bash
# fuzz.sh [SECONDS] [NAME...] runs each fuzzer, or the named ones, under ASan and UBSan.
# What a run learns stays in build-fuzz/corpus, and an input that fails in build-fuzz/failures.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

seconds=20
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
fi
names=("$@")
if ((${#names[@]} == 0)); then
    mapfile -t names < <(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)
fi
for name in "${names[@]}"; do
    if [[ ! -f tests/fuzz/${name}_fuzzer.cpp ]]; then
        echo "Usage: ./dev fuzz [SECONDS] [NAME...], where a NAME is one of:" >&2
        basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp >&2
        exit 2
    fi
done

# Lint's clang, as Debian 12's default one cannot compile libstdc++'s views.
install_packages <(printf '%s\n' clang-22 libclang-rt-22-dev)
folder=build-fuzz
if [[ ! -f $folder/build.ninja ]]; then
    sanitizers="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
    CC=clang-22 CXX=clang++-22 cmake -B $folder -G Ninja --log-level=WARNING -DERECORD_FUZZ=ON \
        -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
        -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS $sanitizers"
fi
ninja -C $folder -j "$(nproc)" "${names[@]/%/_fuzzer}"

status=0
mkdir -p $folder/failures
for name in "${names[@]}"; do
    log=$folder/$name.log
    mkdir -p "$folder/corpus/$name"
    if tests/fuzz/run.sh "$folder/fuzz/${name}_fuzzer" -max_total_time="$seconds" \
        -timeout=10 -artifact_prefix="$folder/failures/$name-" "$folder/corpus/$name" \
        >"$log" 2>&1; then
        echo "$name: $(grep '^Done' "$log")"
    else
        tail -n 60 "$log"
        echo "$name: FAILED. Once it is fixed, keep the input in tests/fuzz/corpus/$name/." >&2
        status=1
    fi
done
exit $status
