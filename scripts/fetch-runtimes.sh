#!/usr/bin/env bash
# fetch-runtimes.sh NAME... puts conda-forge's openjdk-N, dotnet-N, nodejs-N, python-X.Y, python-X.Yt
# (without the GIL), ruby-X.Y, perl-X.Y or php-X.Y into the development cache, where the tests find
# them, and prints that folder.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

folder=$ERECORD_DEV_CACHE/runtimes
for name in "$@"; do
    [[ -e $folder/$name/fetched ]] && continue
    command -v micromamba >/dev/null ||
        die "$name comes from conda-forge, and micromamba is missing" \
            "install it: https://mamba.readthedocs.io"
    echo "dev: fetching $name" >&2
    case $name in
        # Its compiler serves the others too.
        dotnet-10) packages=(dotnet-sdk=10) ;;
        dotnet-*) packages=("dotnet-runtime=${name#*-}") ;;
        python-*t) packages=("python=${name//[^0-9.]/}.*=*_cp*t") ;;
        python-3.1[3-9]) packages=("python=${name#*-}.*=*_cp${name//[^0-9]/}") ;;
        *) packages=("${name/-/=}") ;;
    esac
    rm -rf "${folder:?}/$name"
    micromamba create -qy -p "$folder/$name" --override-channels -c conda-forge "${packages[@]}" >&2 ||
        die "cannot fetch $name from conda-forge"
    touch "$folder/$name/fetched"
done
echo "$folder"
