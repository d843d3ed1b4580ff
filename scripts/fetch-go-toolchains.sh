#!/usr/bin/env bash
# fetch-go-toolchains.sh [VERSION...] puts conda-forge's Go toolchains into the development cache,
# where the symbolizer's tests find them. The default is one for each layout of Go's function table.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

command -v micromamba >/dev/null || die "micromamba is not installed" "it is part of conda-forge"
(($#)) || set -- 1.10 1.12 1.14 1.16 1.18 1.20 1.26
for version in "$@"; do
    folder=$ERECORD_DEV_CACHE/go/$version
    # Before 1.12 the package `go` only refers to `go-core`.
    package=go
    ((${version#1.} >= 12)) || package=go-core
    [[ -x $folder/go/bin/go ]] ||
        micromamba create -qy --no-deps -c conda-forge -p "$folder" "$package=$version"
    echo "$folder"
done
