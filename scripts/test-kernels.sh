#!/usr/bin/env bash
# test-kernels.sh [--arch amd64|arm64] [--kernel VERSION] [--runtimes] [FILTER]
# Boots Debian's kernels under QEMU and runs tests there: a chosen set, or those that match a
# GoogleTest filter.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
# shellcheck source=scripts/guest_roots.sh
source scripts/guest_roots.sh
# shellcheck source=scripts/own_kernel.sh
source scripts/own_kernel.sh

# The release and the metapackage of each kernel, or its source and configuration.
declare -A kernels=(
    [amd64-5.10]="bullseye linux-image-cloud-amd64"
    [amd64-6.1]="bookworm linux-image-cloud-amd64"
    [amd64-6.12]="trixie linux-image-cloud-amd64"
    [arm64-5.10]="bullseye linux-image-cloud-arm64"
    [arm64-6.1]="bookworm linux-image-cloud-arm64"
    [arm64-6.12]="trixie linux-image-cloud-arm64"
    [arm64-6.12-16k]="trixie linux-image-arm64-16k"
    [arm64-6.12-64k]="trixie linux-source-6.12 tests/kernels/pages-64k.config"
)
declare -A root_suites=([amd64]=$(this_suite) [arm64]=trixie)
# The longest first.
guests=(amd64-6.1 arm64-6.12 amd64-6.12 amd64-5.10)
brief_guest=amd64-6.12
modules=(dm-mod loop nvme nvme-auth nvme-core overlay tap tun vhost vhost_iotlb vhost_net)
suites=(record/record_tests kernels/guest_tests replay/record_cases_tests)
work=$PWD/build/guests
# A guest's clock then counts its instructions, so a busy host changes no sample count. It works well
# with one CPU only.
counted_clock=(-icount "shift=2,sleep=off")
most_seconds=900

arch='' version='' filter='' with_runtimes=''
while (($#)); do
    case $1 in
        --arch) arch=$(debian_name_of_arch "${2:-}") && shift ;;
        --kernel) version=${2:-none} && shift ;;
        --runtimes) with_runtimes=1 ;;
        --*) die "no option $1" "the options are --arch, --kernel and --runtimes" ;;
        *) filter=$1 ;;
    esac
    shift
done
if [[ $arch$version ]]; then
    arch=${arch:-$this_arch} brief_guest=
    mapfile -t known < <(printf '%s\n' "${!kernels[@]}" | grep "^$arch-" | sort -V)
    guests=("${known[@]}")
    [[ -z $version ]] || guests=("$arch-$version")
    [[ ${kernels[${guests[0]}]:-} ]] ||
        die "no kernel '$version' for $arch" "choose one of ${known[*]#*-}"
fi
if [[ $with_runtimes ]]; then
    suites+=({runtimes/runtimes,java/java,node/node,php/php,perl/perl}_tests)
    # At a quarter of this speed, the recorder falls behind a runtime that it reads at 2 kHz.
    counted_clock=(-icount "shift=0,sleep=off")
    most_seconds=7200
fi

# perf and its libraries would slow down every boot.
with_perf=
if [[ $filter == PerfGuest.* ]]; then
    with_perf=1 suites=(perf_data/perf_guest_tests)
fi

# arm64 always has them, to record the cases that this machine replays.
has_runtimes() {
    [[ -z $with_perf && ($with_runtimes || $1 == arm64*) ]]
}

# The most particular list that there is for a guest.
chosen_tests() {
    local list brief=
    [[ $1 != "$brief_guest" ]] || brief=-brief
    for list in "-$1" ${with_runtimes:+-runtimes} $brief "-${1#*-}" "-${1%%-*}" ""; do
        [[ ! -f tests/kernels/chosen$list.txt ]] || break
    done
    sed '/^#/d' "tests/kernels/chosen$list.txt" | paste -sd:
}

kernel_folder() {
    local suite package config
    read -r suite package config <<<"${kernels[$1]}"
    if [[ $config ]]; then
        own_kernel "$suite" "$package" "$config"
    else
        unpack "$suite" "${1%%-*}" kernel "$package"
    fi
}

# boot GUEST NAME INITRAMFS QEMU_OPTION... leaves NAME.console and NAME.log.
# With a thread for each CPU, QEMU now and then runs code that the kernel is patching, which panics.
boot() {
    local machine ports memory=1500M
    ! has_runtimes "$1" && [[ -z $with_perf ]] || memory=4G
    if [[ $1 == amd64-* ]]; then
        machine=(qemu-system-x86_64 -cpu Nehalem -serial chardev:console -serial chardev:log)
        ports="console=ttyS0 erecord_log=/dev/ttyS1"
    else
        # The architecture's own way to sign pointers is very slow to emulate.
        machine=(qemu-system-aarch64 -M virt -cpu "max,pauth-impdef=on,sve=off"
            -serial chardev:console -device "pci-serial,chardev=log")
        ports="console=ttyAMA0 erecord_log=/dev/ttyS0"
    fi
    timeout --foreground "$most_seconds" "${machine[@]}" -accel tcg,thread=single -m "$memory" \
        -chardev "file,id=console,path=$2.console" -chardev "file,id=log,path=$2.log" \
        -nodefaults -display none -no-reboot -kernel "$(kernel_folder "$1")"/boot/vmlinuz-* \
        -initrd "$3" -append "$ports quiet panic=-1 cryptomgr.notests erecord_guest=1" "${@:4}" ||
        true
}

# run_tests GUEST NAME FILTER QEMU_OPTION...
run_tests() {
    local module
    mkdir -p "$2/modules"
    printf '%s\n' "${suites[@]/#/$(build_folder "${1%%-*}")/tests/}" >"$2/programs"
    echo "$3" >"$2/filter"
    echo "$(build_folder "${1%%-*}")/cases" >"$2/cases"
    for module in "${modules[@]}"; do
        find "$(kernel_folder "$1")" -name "$module.ko*" -exec xzcat -f {} + >"$2/modules/$module.ko"
    done
    archive "$2" | cat "$work/${1%%-*}-root.cpio" - >"$2.cpio"
    boot "$1" "$2" "$2.cpio" "${@:4}"
    rm -r "$2" "$2.cpio"
}

# run_static_recorder GUEST NAME writes its verdict in the form of the other guests' logs. This
# machine's ereport reads the capture, whichever CPU made it.
run_static_recorder() {
    local bare=$work/${1%%-*}-bare whole status=1
    boot "$1" "$2" "$bare.cpio" "${counted_clock[@]}"
    base64 -d "$2.log" >"$2.ecap" || true
    whole=$(build/bin/ereport folded --no-inline -s "$bare/stacks_static" "$2.ecap" |
        awk '/^stacks_static;_start;.*;main;run_syscall;.*;read_zero/ { n += $NF } END { print n + 0 }') || true
    {
        echo "guest: busybox only, $whole whole samples of about 300"
        if ((whole >= 200)); then
            echo "[       OK ] Static.RecordsInABusyboxOnlyGuest"
            status=0
        fi
        echo "guest: exit $status"
    } >"$2.log"
}

# replay_cases NAME FILTER runs the cases on NAME.disk through this machine's stages.
replay_cases() {
    local program status=0 programs=(replay/replay_tests replay/look_ahead_tests) tests=$2
    [[ -z $with_perf ]] || programs=(perf_data/perf_guest_tests) tests='PerfHost.*'
    mkdir "$1-cases"
    tar -xf "$1.disk" -C "$1-cases"
    for program in "${programs[@]}"; do
        CI=true ERECORD_TEST_CASES=$1-cases "build/tests/$program" --gtest_filter="$tests" ||
            status=1
    done >"$1-replay.log" 2>&1
    echo "guest: exit $status" >>"$1-replay.log"
    touch "$1-replay.console"
}

test_guest() {
    local tests=${filter:-$(chosen_tests "$1")} separator=- disk=()
    [[ $tests != *-* ]] || separator=:
    if [[ $tests == *Replay.* || $with_perf ]]; then
        truncate -s 1G "$work/$1.disk"
        disk=(-drive "file=$work/$1.disk,format=raw,if=none,id=disk" -device "nvme,drive=disk,serial=1")
    fi
    run_tests "$1" "$work/$1" "$tests${separator}Cpus.*" "${counted_clock[@]}" "${disk[@]}"
    if ((${#disk[@]})); then
        replay_cases "$work/$1" "$tests"
    fi
    if [[ $tests == *Cpus.* ]]; then
        run_tests "$1" "$work/$1-cpus" 'Cpus.*' -smp 3,maxcpus=4
    fi
    if [[ $tests == *Static.* ]]; then
        run_static_recorder "$1" "$work/$1-static"
    fi
}

make_roots() {
    local build packages debian files lists=(tests/kernels/packages.txt)
    ! has_runtimes "$1" || lists+=(tests/kernels/packages-runtimes.txt)
    [[ -z $with_perf ]] || lists+=(tests/kernels/packages-perf.txt)
    build=$(build_folder "$1")
    build_for "$1" ON erecord ereport erecord_static workload_java "${suites[@]#*/}"
    mapfile -t packages < <(listed_in "${lists[@]}")
    debian=$(unpack "${root_suites[$1]}" "$1" whole "${packages[@]}")
    files=("$build"/{bin,workloads} "${suites[@]/#/$build/tests/}")
    [[ $with_perf ]] || files+=("$build"/{java,lib,tests/replay/record_case})
    [[ -z $with_runtimes ]] || files+=("$build/tests/node/addon.node")
    make_bare_root "$work/$1-bare" "$1"
    make_test_root "$work/$1-root" "$1" "$debian" "${files[@]}"
}

ninja -C build -j "$(nproc)" ereport replay_tests look_ahead_tests ${with_perf:+perf_guest_tests}
rm -rf "$work"
for arch in $(printf '%s\n' "${guests[@]%%-*}" | sort -u); do
    make_roots "$arch"
done
for guest in "${guests[@]}"; do
    kernel_folder "$guest" >/dev/null
done

failed=() running=()
for guest in "${guests[@]}"; do
    while (($(jobs -pr | wc -l) >= $(nproc))); do
        sleep 1
    done
    test_guest "$guest" &
    running+=($!)
done
for guest in "${running[@]}"; do
    wait "$guest" || failed+=("a guest that could not be set up")
done
rm "$work"/*.cpio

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
