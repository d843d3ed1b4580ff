#!/usr/bin/env bash
# fetch-runtimes.sh NAME... puts conda-forge's openjdk-N, dotnet-N, nodejs-N, python-X.Y, python-X.Yt
# (without the GIL), ruby-X.Y, perl-X.Y or php-X.Y into the development cache, where the tests find
# them, and prints that folder. profiler-cli is Mozilla's reader of Firefox profiles, from npm.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

# conda-forge has no PHP 8.4. Debian 13's is unpacked with its libraries, by an apt state of its own.
unpack_debian_php() {
    local root=$1 libraries=$1/usr/lib/x86_64-linux-gnu file options
    rm -rf "$root"
    mkdir -p "$root"/{bin,apt/{none,lists/partial,archives/partial}}
    touch "$root/apt/status"
    echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' \
        'http://deb.debian.org/debian trixie main' >"$root/apt/sources.list"
    options=(-qq -o "Dir::Etc::sourcelist=$root/apt/sources.list" -o "Dir::Cache=$root/apt"
        -o "Dir::Etc::sourceparts=$root/apt/none" -o "Dir::State::lists=$root/apt/lists"
        -o "Dir::State::status=$root/apt/status")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends php8.4-{cli,cgi,opcache}
    for file in "$root"/apt/archives/*.deb; do dpkg-deb -x "$file" "$root"; done
    rm -rf "$root/apt"
    for file in php php-cgi; do
        printf '#!/bin/sh\nexec %q --library-path %q %q -d extension_dir=%q "$@"\n' \
            "$libraries/ld-linux-x86-64.so.2" "$libraries" "$root/usr/bin/${file}8.4" \
            "$root/usr/lib/php/20240924" >"$root/bin/$file"
        chmod +x "$root/bin/$file"
    done
    touch "$root/fetched"
}

# One file without dependencies, which needs a newer Node.js than Debian's.
install_profiler_cli() {
    local root=$1 node
    node=$(scripts/fetch-runtimes.sh nodejs-24)/nodejs-24/bin
    rm -rf "$root"
    PATH=$node:$PATH npm install --global --prefix "$root" --silent --ignore-scripts --no-audit \
        --no-fund --no-update-notifier @firefox-devtools/profiler-cli@0.10.0 ||
        die "cannot fetch profiler-cli from npm"
    ln -s "$node/node" "$root/bin/node"
    touch "$root/fetched"
}

folder=$ERECORD_DEV_CACHE/runtimes
for name in "$@"; do
    [[ -e $folder/$name/fetched ]] && continue
    if [[ $name == php-8.4 ]]; then
        unpack_debian_php "$folder/$name" >&2
        continue
    fi
    if [[ $name == profiler-cli ]]; then
        install_profiler_cli "$folder/$name" >&2
        continue
    fi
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
