# shellcheck shell=bash
# Builds an arm64 kernel from Debian's source, in a configuration that Debian does not ship.

# shellcheck source=scripts/cross.sh
source scripts/cross.sh

# own_kernel SUITE SOURCE_PACKAGE CONFIG prints a folder that is laid out as a kernel's package is.
own_kernel() (
    folder=$ERECORD_DEV_CACHE/kernels/$2-$(cksum <"$3" | cut -d' ' -f1)
    if [[ ! -d $folder ]]; then
        echo "dev: building $2 with $3, once" >&2
        install_packages <(printf '%s\n' bc binutils-aarch64-linux-gnu bison flex make pahole) >&2
        source=$(unpack "$1" "$this_arch" alone "$2")
        compiler=gcc
        [[ $this_arch == arm64 ]] ||
            compiler="$(cross_compiler arm64)/usr/bin/aarch64-linux-gnu-gcc-$(g++ -dumpversion) -B/usr/aarch64-linux-gnu/bin"
        mkdir -p "${folder%/*}"
        partial=$(mktemp -d "$folder.XXXXXX") || exit
        trap 'rm -rf "$partial"' EXIT
        tar -xf "$source/usr/src/$2.tar.xz" -C "$partial"
        make=(make -s -C "$partial/$2" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- "CC=$compiler")
        "${make[@]}" KCONFIG_ALLCONFIG="$PWD/$3" allnoconfig >&2
        ! grep '^CONFIG' "$3" | grep -vxFf "$partial/$2/.config" >&2 ||
            die "$2 does not take those lines of $3"
        "${make[@]}" -j "$(nproc)" Image >&2 || die "cannot build $2"
        install -D "$partial/$2/arch/arm64/boot/Image" "$partial/files/boot/vmlinuz-own"
        mv -T "$partial/files" "$folder"
    fi
    echo "$folder"
)
