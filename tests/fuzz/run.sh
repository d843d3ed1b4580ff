#!/usr/bin/env bash
# run.sh FUZZER [ARGUMENT...] runs a fuzzer with the folder of its inputs as the last argument.
set -euo pipefail
fuzzer=$(realpath "$1")
name=$(basename "$fuzzer" _fuzzer)
SRC=$(realpath "$(dirname "$0")/../..")
export SRC DEBUGINFOD_URLS=
inputs=$(mktemp -d)
trap 'rm -rf "$inputs"' EXIT

if [[ -d $SRC/tests/fuzz/corpus/$name ]]; then
    cp "$SRC/tests/fuzz/corpus/$name"/* "$inputs"
fi
if [[ -f $SRC/tests/fuzz/seeds/$name.sh ]]; then
    (cd "$inputs" && bash -euo pipefail "$SRC/tests/fuzz/seeds/$name.sh")
fi
"$fuzzer" "${@:2}" "$inputs"
