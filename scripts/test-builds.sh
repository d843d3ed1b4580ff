#!/usr/bin/env bash
# test-builds.sh debian-13 [COMMAND...] | conda-forge [gcc|clang]
# Builds the checkout with newer tools than this machine's. Each build is kept in the cache.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/debian.sh
source scripts/debian.sh

builds=$ERECORD_DEV_CACHE/builds

# enter_root FOLDER COMMAND... pivots, as a process in a chroot may make no user namespace.
enter_root() {
    # shellcheck disable=SC2016 # the inner shell expands them
    as_root unshare --mount bash -ec '
        mount --bind "$0" "$0" && cd "$0"
        for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
        pivot_root . mnt && cd /erecord && umount --lazy --no-mtab /mnt
        exec env -i HOME=/root PATH=/usr/sbin:/usr/bin "$@"' "$@"
}

in_debian_13() {
    local root=$builds/debian-13 mirror
    install_packages <(printf '%s\n' mmdebstrap debian-archive-keyring rsync)
    if [[ ! -d $root ]]; then
        mirror=$(debian_mirror)
        as_root rm -rf --one-file-system "$root.partial"
        as_root unshare --mount mmdebstrap --variant=apt --include=mount trixie "$root.partial" \
            "deb $mirror trixie main"
        as_root cp /etc/hosts "$root.partial/etc"
        as_root mv "$root.partial" "$root"
    fi
    as_root rsync -rlp --checksum --delete --exclude=/build --exclude=/.git ./ "$root/erecord"
    if (($#)); then
        enter_root "$root" "$@"
    else
        enter_root "$root" ./dev demo
        enter_root "$root" ./dev test
    fi
}

# try_programs BUILD LIBRARIES: another clang makes other BPF code, which the verifier may refuse.
try_programs() {
    # The C library that they were built with may be newer than this machine's.
    local unwind loader=("$2"/ld-linux-*.so.? --library-path "$2")
    as_root "${loader[@]}" "$1/bin/erecord" --check --off-cpu | grep '^ok  BPF walkers' ||
        die "the walkers of $1 do not load" "see its erecord --check"
    for unwind in recorder kernel; do
        as_root "${loader[@]}" "$1/bin/erecord" --user "$(id -un)" -o "$1/perl.ecap" \
            --backend bpf --unwind "$unwind" -- perl -e 'sub work { 1 until (times)[0] > 1 } work'
        "${loader[@]}" "$1/bin/ereport" folded "$1/perl.ecap" | grep -c '^perl;_start;.*::work' ||
            die "$1/perl.ecap has no whole stack" "see its ereport info"
    done
}

with_conda_forge() {
    local prefix=$builds/conda-forge packages compiler build debian
    local -A compilers=([gcc]=g++ [clang]=clang++)
    command -v micromamba >/dev/null ||
        die "micromamba is missing" "install it: https://mamba.readthedocs.io"
    install_packages scripts/packages-{build,demo}.txt
    mapfile -t packages < <(listed_in scripts/conda-forge-build.txt)
    [[ -d $prefix ]] ||
        micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${packages[@]}"
    debian=$(unpack "$(this_suite)" "$(dpkg --print-architecture)" alone libbpf{1,-dev} libiberty-dev)
    cp -a "$debian"/usr/include/* "$prefix/include"
    cp -a "$debian"/usr/lib/*/* "$prefix/lib"
    for compiler in ${1:-gcc clang}; do
        build=$builds/conda-forge-$compiler
        (
            export PATH=$prefix/bin:$PATH CC=$compiler CXX=${compilers[$compiler]}
            configure OFF "$build" -DCMAKE_PREFIX_PATH="$prefix"
            ninja -C "$build" -j "$(nproc)" -k 0 erecord ereport
        )
        try_programs "$build" "$prefix"/*-conda-linux-gnu/sysroot/lib64
    done
}

mkdir -p "$builds"
case ${1:-} in
    debian-13) in_debian_13 "${@:2}" ;;
    conda-forge) with_conda_forge "${@:2}" ;;
    *) die "no build '${1:-}'" "choose debian-13 or conda-forge" ;;
esac
