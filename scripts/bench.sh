#!/usr/bin/env bash
# Runs bench/NAME_benchmark.cpp (Google Benchmark), then bench/NAME_compare.* (side by side).
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

name_of() {
    local file=${1#bench/}
    echo "${file%_*}"
}

all=(bench/*_benchmark.cpp bench/*_compare.*)
chosen=() quick=
for argument in "$@"; do
    case $argument in
        --quick) quick=1 ;;
        --list)
            for file in "${all[@]}"; do name_of "$file"; done | sort -u
            exit
            ;;
        *)
            count=${#chosen[@]}
            for file in "${all[@]}"; do
                [[ $(name_of "$file") != "$argument" ]] || chosen+=("$file")
            done
            ((${#chosen[@]} > count)) ||
                die "no benchmark is named $argument" "./dev bench --list names them"
            ;;
    esac
done
((${#chosen[@]})) || chosen=("${all[@]}")

targets=(erecord ereport workloads fleet_simulator)
for file in "${chosen[@]}"; do
    [[ $file != *.cpp ]] || targets+=("$(basename "$file" .cpp)")
done
ninja -C build -j "$(nproc)" "${targets[@]}"

environment=(SRC="$PWD" BUILD="$PWD/build" PATH="$PWD/build/bin:$PATH" BENCH_QUICK="$quick"
    DEBUGINFOD_URLS= PYTHONDONTWRITEBYTECODE=1)
if [[ $quick ]]; then
    options=(--benchmark_min_time=0.05)
else
    options=(--benchmark_repetitions=5 --benchmark_enable_random_interleaving=true
        --benchmark_report_aggregates_only=true)
fi

failed=()
for file in "${chosen[@]}"; do
    printf '\n== %s\n' "$file"
    if [[ $file == *.cpp ]]; then
        command=("build/${file%.cpp}" "${options[@]}")
    else
        command=("$file")
    fi
    as_root env "${environment[@]}" "${command[@]}" || failed+=("$file")
done
((${#failed[@]} == 0)) || die "could not measure: ${failed[*]}"
