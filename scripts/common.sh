# shellcheck shell=bash
# Sourced by ./dev and its scripts, from the root of the checkout.

# With paths relative to the checkout, a clone in another folder hits the same ccache entries.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# Debian keeps bpftool in sbin, which is not on an ordinary user's PATH.
export PATH=$PATH:/usr/sbin:/sbin
export ERECORD_DEV_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/erecord-dev

die() {
    printf 'dev: %s\n' "$1" >&2
    [[ -z ${2:-} ]] || printf '  hint: %s\n' "$2" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "$1 needs root" "run as root, or install sudo"
        sudo "$@"
    fi
}

# without_services COMMAND... keeps the packages that it installs from starting a service or making
# a database cluster. A policy-rc.d that is there already is the administrator's, and stays.
without_services() (
    policy=/usr/sbin/policy-rc.d
    made=(/etc/postgresql-common/createcluster.d/erecord-dev.conf)
    trap 'as_root rm -f "${made[@]}"' EXIT
    echo 'create_main_cluster = false' | as_root install -D -m 644 /dev/fd/0 "${made[0]}"
    if [[ ! -e $policy ]]; then
        made+=("$policy")
        printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/fd/0 "$policy"
    fi
    "$@"
)

# The release that this machine runs.
this_suite() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# The packages that the lists name. RELEASE:PACKAGE counts only on that release.
listed_in() {
    awk -v own="^$(this_suite):" '{ sub(/#.*/, ""); sub(own, "") } NF && !/:/ { print $1 }' "$@" |
        sort -u
}

# is_present program|module|header NAME
is_present() {
    case $1 in
        program) command -v "$2" ;;
        module) pkg-config --exists "$2" ;;
        header) "${CXX:-c++}" -std=c++20 -E -x c++ - <<<"#include <$2>" ;;
    esac >/dev/null 2>&1
}

# Without apt, each package of the build is known by the sign that its line in the list gives. Tests
# find for themselves what else is missing.
name_missing_packages() {
    local package kind name missing=()
    while read -r package _ kind name; do
        is_present "$kind" "$name" || missing+=("$package ($kind $name)")
    done < <(grep -hE '^[^#].* # (program|module|header) ' "$@")
    ((${#missing[@]} == 0)) ||
        die "there is no apt here, and these are missing:$(printf '\n  %s' "${missing[@]}")" \
            "those are Debian's names: install what this system calls them, and run ./dev again"
}

# install_packages LIST... installs those packages of the lists that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        name_missing_packages "$@"
        return
    fi
    local missing service absent=()
    mapfile -t missing < <(comm -23 <(listed_in "$@") \
        <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
    ((${#missing[@]})) || return 0
    echo "dev: installing ${missing[*]}" >&2
    as_root apt-get update -q
    for service in nginx clickhouse-server; do
        [[ -e /etc/init.d/$service ]] || absent+=("$service")
    done
    without_services as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qy --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
    # Or else they would listen from the next boot on.
    for service in "${absent[@]}"; do
        [[ ! -e /etc/init.d/$service ]] || as_root update-rc.d "$service" disable
    done
}

# configure ON|OFF [FOLDER OPTION...] says whether tests and benchmarks are part of the build.
configure() {
    local into=${2:-build}
    if [[ -f $into/build.ninja ]] && grep -qx "BUILD_TESTING:BOOL=$1" "$into/CMakeCache.txt"; then
        return
    fi
    cmake -B "$into" -G Ninja --log-level=WARNING -DBUILD_TESTING="$1" -DERECORD_WERROR=ON \
        -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:3}"
}
