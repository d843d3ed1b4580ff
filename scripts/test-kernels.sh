#!/usr/bin/env bash
# test-kernels.sh [--kernel 6.1|6.12] [FILTER]
# Boots Debian's kernels under QEMU and runs tests there: a chosen set, or those that match a
# GoogleTest filter.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

declare -A metapackages=([6.1]=linux-image-cloud-amd64 [6.12]=linux-image-6.12-cloud-amd64)
series=(6.1 6.12)
if [[ ${1:-} == --kernel ]]; then
    [[ ${metapackages[${2:-none}]:-} ]] || die "no kernel '${2:-}'" "choose 6.1 or 6.12"
    series=("$2")
    shift 2
fi
filter=${1:-$(sed '/^#/d' tests/kernels/chosen.txt | paste -sd:)}

test_programs=("$PWD"/build/tests/{record/record_tests,kernels/guest_tests})
tools=(bash chrt perl sh setpriv sqlite3 systemd-analyze taskset unshare zstd)
modules=(dm-mod loop overlay tap tun vhost vhost_iotlb vhost_net)
work=$PWD/build/guests
# A guest's clock then counts its instructions, so a busy host changes no sample count. It works well
# with one CPU only.
counted_clock=(-icount "shift=2,sleep=off")

# Prints the folder that holds the package's files.
unpack() {
    local folder=$ERECORD_DEV_CACHE/packages/$1 partial
    if [[ ! -d $folder ]]; then
        mkdir -p "${folder%/*}"
        partial=$(mktemp -d "$folder.XXXXXX")
        if ! (cd "$partial" && apt-get download -q -o APT::Sandbox::User="$(id -un)" "$1" >&2 &&
            dpkg-deb -x ./*.deb files); then
            rm -rf "$partial"
            return 1
        fi
        mv "$partial/files" "$folder"
        rm -rf "$partial"
    fi
    echo "$folder"
}

unpack_kernel() {
    local package
    package=$(apt-cache depends "${metapackages[$1]}" | awk '/Depends: linux-image/ { print $2 }')
    [[ $package ]] && unpack "$package"
}

# Package lists that are absent or old name files that the mirror does not have.
with_fresh_lists() {
    "$@" || { as_root apt-get update -q >&2 && "$@"; } || die "cannot download ${*:2}"
}

archive() {
    (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0)
}

# make_busybox_root FOLDER INIT
make_busybox_root() {
    local applet
    mkdir -p "$1"/{bin,dev,etc,proc,sys}
    install -d -m 1777 "$1/tmp"
    cp "$busybox" "$1/bin"
    for applet in $("$busybox" --list | grep -vx busybox); do
        ln -s busybox "$1/bin/$applet"
    done
    grep -E '^(root|nobody):' /etc/passwd >"$1/etc/passwd"
    grep -E '^(root|nogroup):' /etc/group >"$1/etc/group"
    cp "$2" "$1/init"
}

make_bare_root() {
    make_busybox_root "$work/bare" tests/kernels/bare_init.sh
    install -s build/packaging/erecord_static "$work/bare/erecord"
    cp build/workloads/stacks_static "$work/bare"
    archive "$work/bare" >"$work/bare.cpio"
}

# Our files keep their paths, which the tests have compiled in.
make_test_root() {
    local root=$work/root tool
    make_busybox_root "$root" tests/kernels/init.sh
    for tool in "${tools[@]}"; do
        install -Dt "$root/usr/bin" "$(command -v "$tool")"
    done
    ln -sf ../usr/bin/{bash,sh} "$root/bin"
    local ours=("$PWD"/build/bin/{erecord,ereport} "${test_programs[@]}" "$PWD"/build/workloads/*
        "$PWD/tests/support/prelude.sh" "$PWD"/packaging/erecord.{default,service})
    cp --parents "${ours[@]}" "$root"
    { ldd "${ours[@]}" "$root"/usr/bin/* 2>/dev/null || true; } |
        sed -n 's|^\t[^/]*\(/[^ ]*\) (0x.*|\1|p' | sort -u | xargs cp --parents -t "$root"
    archive "$root" >"$work/root.cpio"
}

# boot GUEST KERNEL_FOLDER INITRAMFS QEMU_OPTION... leaves GUEST.console and GUEST.log.
# With a thread for each CPU, QEMU now and then runs code that the kernel is patching, which panics.
boot() {
    timeout --foreground 900 qemu-system-x86_64 -accel tcg,thread=single -cpu Nehalem -m 1G \
        -nodefaults -display none -no-reboot -serial "file:$1.console" -serial "file:$1.log" \
        -kernel "$2"/boot/vmlinuz-* -initrd "$3" \
        -append "console=ttyS0 quiet panic=-1 cryptomgr.notests erecord_guest=1" "${@:4}" || true
}

# run_tests GUEST KERNEL_FOLDER FILTER QEMU_OPTION...
run_tests() {
    local module
    mkdir -p "$1/modules"
    printf '%s\n' "${test_programs[@]}" >"$1/programs"
    echo "$3" >"$1/filter"
    for module in "${modules[@]}"; do
        find "$2" -name "$module.ko*" -exec xzcat -f {} + >"$1/modules/$module.ko"
    done
    archive "$1" | cat "$work/root.cpio" - >"$1.cpio"
    boot "$1" "$2" "$1.cpio" "${@:4}"
    rm -r "$1" "$1.cpio"
}

# Writes its verdict in the form of the other guests' logs.
run_static_recorder() {
    local whole status=1
    boot "$1" "$2" "$work/bare.cpio" "${counted_clock[@]}"
    base64 -d "$1.log" >"$1.ecap" || true
    whole=$(build/bin/ereport folded --no-inline -s "$work/bare/stacks_static" "$1.ecap" |
        awk '/^stacks_static;_start;.*;main;run_syscall;.*;read_zero/ { n += $NF } END { print n + 0 }') || true
    {
        echo "guest: busybox only, $whole whole samples of about 300"
        if ((whole >= 200)); then
            echo "[       OK ] Static.RecordsInABusyboxOnlyGuest"
            status=0
        fi
        echo "guest: exit $status"
    } >"$1.log"
}

test_kernel() {
    run_tests "$work/$1" "$2" "$filter-Cpus.*" "${counted_clock[@]}"
    if [[ $filter == *Cpus.* ]]; then
        run_tests "$work/$1-cpus" "$2" 'Cpus.*' -smp 3,maxcpus=4
    fi
    if [[ $filter == *Static.* ]]; then
        run_static_recorder "$work/$1-static" "$2"
    fi
}

ninja -C build -j "$(nproc)" erecord ereport erecord_static record_tests guest_tests
busybox=$(with_fresh_lists unpack busybox-static)/bin/busybox
declare -A kernels
for version in "${series[@]}"; do
    kernels[$version]=$(with_fresh_lists unpack_kernel "$version")
done
rm -rf "$work"
make_bare_root
make_test_root

guests=()
for version in "${series[@]}"; do
    test_kernel "$version" "${kernels[$version]}" &
    guests+=($!)
done
failed=()
for guest in "${guests[@]}"; do
    wait "$guest" || failed+=("a guest that could not be set up")
done

for log in "$work"/*.log; do
    grep -vE '^(\[( RUN  |-----|=====|  PASSED)|Running main|Note: Google|$)' "$log" || true
    if ! grep -qx 'guest: exit 0' "$log"; then
        failed+=("$(basename "$log" .log)")
        tail -n 20 "${log%.log}.console"
    fi
done
((${#failed[@]} == 0)) || die "failed on ${failed[*]}" "the logs are in build/guests"
passed=$(cat "$work"/*.log | grep -c '^\[       OK \]') || die "no test matches $filter"
echo "kernels: $passed passed, 0 failed"
