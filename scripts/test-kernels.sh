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

programs=(build/bin/erecord build/bin/ereport build/tests/record/record_tests
    build/tests/kernels/guest_tests)
tools=(bash sh setpriv sqlite3 taskset unshare)
modules=(fuse loop overlay)
work=$PWD/build/guests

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

# Our files keep their paths, which the tests have compiled in.
make_root() {
    local root=$work/root busybox file
    busybox=$(with_fresh_lists unpack busybox-static)/bin/busybox
    mkdir -p "$root"/{bin,dev,etc,proc,sys,usr/bin}
    install -d -m 1777 "$root/tmp"
    cp "$busybox" "$root/bin"
    for file in $("$busybox" --list | grep -vxE 'busybox|sh'); do
        ln -s busybox "$root/bin/$file"
    done
    for file in "${tools[@]}"; do
        cp "$(command -v "$file")" "$root/usr/bin"
    done
    ln -s ../usr/bin/{bash,sh} "$root/bin"
    cp tests/kernels/init.sh "$root/init"
    grep -E '^(root|nobody):' /etc/passwd >"$root/etc/passwd"
    grep -E '^(root|nogroup):' /etc/group >"$root/etc/group"
    local ours=("${programs[@]/#/$PWD/}" "$PWD"/build/workloads/* "$PWD/tests/support/prelude.sh")
    cp --parents "${ours[@]}" "$root"
    { ldd "${ours[@]}" "$root"/usr/bin/* 2>/dev/null || true; } |
        sed -n 's|^\t[^/]*\(/[^ ]*\) (0x.*|\1|p' | sort -u | xargs cp --parents -t "$root"
    archive "$root" >"$work/root.cpio"
}

# boot NAME KERNEL_FOLDER JOB QEMU_OPTION...
boot() {
    local guest=$work/$1 kernel=$2 module
    mkdir -p "$guest/modules"
    echo "$3" >"$guest/job"
    for module in "${modules[@]}"; do
        find "$kernel" -name "$module.ko*" -exec xzcat -f {} + >"$guest/modules/$module.ko"
    done
    archive "$guest" | cat "$work/root.cpio" - >"$guest.cpio"
    timeout --foreground 900 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 1G -nodefaults \
        -display none -no-reboot -serial "file:$guest.console" -serial "file:$guest.log" \
        -kernel "$kernel"/boot/vmlinuz-* -initrd "$guest.cpio" \
        -append "console=ttyS0 quiet panic=-1 cryptomgr.notests erecord_guest=1" "${@:4}" || true
    rm "$guest.cpio"
}

run_tests() {
    local program
    echo "status=0"
    for program in "${programs[@]:2}"; do
        echo "'$PWD/$program' --gtest_filter='$1' || status=1"
    done
    # shellcheck disable=SC2016
    echo 'exit $status'
}

test_kernel() {
    # With -icount the guest's clock counts its instructions, so a busy host changes no sample
    # count. It works well with one CPU only.
    boot "$1" "$2" "$(run_tests "$filter-Cpus.*")" -icount shift=2,sleep=off
    if [[ $filter == *Cpus.* ]]; then
        boot "$1-cpus" "$2" "$(run_tests 'Cpus.*')" -smp 3,maxcpus=4
    fi
}

ninja -C build -j "$(nproc)" erecord ereport record_tests guest_tests
rm -rf "$work"
make_root
for version in "${series[@]}"; do
    kernel=$(with_fresh_lists unpack_kernel "$version")
    test_kernel "$version" "$kernel" &
done
wait

failed=()
for guest in "$work"/*/job; do
    guest=${guest%/job}
    grep -vE '^(\[( RUN  |-----|=====)|Running main|Note: Google|$)' "$guest.log" || true
    if ! grep -qx 'guest: exit 0' "$guest.log" || ! grep -q '^\[       OK \]' "$guest.log"; then
        failed+=("${guest##*/}")
        tail -n 20 "$guest.console"
    fi
done
((${#failed[@]} == 0)) || die "failed on ${failed[*]}" "the logs are in build/guests"
echo "kernels: $(cat "$work"/*.log | grep -c '^\[       OK \]') passed, 0 failed"
