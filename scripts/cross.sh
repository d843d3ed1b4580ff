# shellcheck shell=bash
# Building for either CPU, by Debian's name for it.

# shellcheck source=scripts/debian.sh
source scripts/debian.sh

declare -A triplets=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu)

# Takes `uname -m`'s names too.
debian_name_of_arch() {
    case $1 in
        amd64 | x86_64 | x86-64) echo amd64 ;;
        arm64 | aarch64) echo arm64 ;;
        *) die "no CPU '$1'" "choose amd64 or arm64" ;;
    esac
}

this_arch=$(debian_name_of_arch "$(uname -m)")

build_folder() {
    if [[ $1 == "$this_arch" ]]; then echo "$PWD/build"; else echo "$PWD/build/$1"; fi
}

# Prints the folder under which the libraries lie that programs for that CPU are linked with.
library_root() {
    local libraries
    [[ $1 != "$this_arch" ]] || { echo / && return; }
    mapfile -t libraries < <(listed_in scripts/packages-{build,test,kernels}.txt | grep -e '-dev$')
    unpack "$(this_suite)" "$1" whole libc6-dev "${libraries[@]}"
}

needed_libraries() {
    { readelf -d "$@" 2>/dev/null || true; } | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u
}

# It is unpacked, as installing it would remove gcc-multilib.
cross_compiler() {
    local triplet=${triplets[$1]//_/-} gcc
    gcc=$(g++ -dumpversion)
    unpack "$(this_suite)" "$this_arch" alone {g++,gcc,cpp}-"$gcc-$triplet" \
        lib{gcc,stdc++}-"$gcc-dev-$1-cross" lib{gcc-s1,stdc++6}-"$1-cross"
}

# build_for ARCH ON|KEEP TARGET... ON makes tests part of a build for the other CPU.
build_for() {
    local build compiler sysroot
    build=$(build_folder "$1")
    if [[ $1 != "$this_arch" ]]; then
        install_packages <(echo "binutils-${triplets[$1]//_/-}")
        compiler=$(cross_compiler "$1")
        sysroot=$(library_root "$1")
        grep -qx "ERECORD_SYSROOT:UNINITIALIZED=$sysroot" "$build/CMakeCache.txt" 2>/dev/null ||
            rm -rf "$build"
        [[ $2 == KEEP && -f $build/build.ninja ]] ||
            configure "${2/KEEP/OFF}" "$build" --toolchain "$PWD/cmake/Cross.cmake" \
                -DERECORD_TRIPLET="${triplets[$1]}" -DERECORD_COMPILER="$compiler" \
                -DERECORD_SYSROOT="$sysroot"
    fi
    ninja -C "$build" -j "$(nproc)" "${@:3}"
}
