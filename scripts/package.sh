#!/usr/bin/env bash
# package.sh BUILD FOLDER puts the static erecord and a .deb of each program in FOLDER.
set -euo pipefail
shopt -s nullglob
build=$(realpath "$1")
mkdir -p "$2"
dist=$(realpath "$2")
cd "$(dirname "$0")/.."
umask 022

version=$("$build/bin/erecord" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# dpkg-shlibdeps runs only beside a debian/control.
dependencies() {
    install -D /dev/null "$work/debian/control"
    (cd "$work" && dpkg-shlibdeps -O "$1" | sed 's/^shlibs:Depends=//')
}

# make_deb PROGRAM SUMMARY DESCRIPTION [CONTROL_LINE...]
make_deb() {
    local root=$work/$1 depends
    install -Ds "$build/bin/$1" "$root/usr/bin/$1"
    packaging/from_help.py "$root/usr/bin/$1" "$root/usr/share"
    gzip -9n "$root/usr/share/man/man1/$1.1"
    install -Dm644 -t "$root/usr/share/doc/$1" docs/*.md
    mkdir -p "$root/DEBIAN"
    depends=$(dependencies "$root/usr/bin/$1")
    printf '%s\n' "Package: $1" "Version: $version" "Architecture: $architecture" \
        "Maintainer: The erecord project" "Section: devel" "Priority: optional" \
        "Installed-Size: $(du -sk "$root" | cut -f1)" "Depends: $depends" "${@:4}" \
        "Description: $2" " $3" >"$root/DEBIAN/control"
    dpkg-deb --root-owner-group --build "$root" "$dist/${1}_${version}_$architecture.deb" >/dev/null
}

add_service() {
    local root=$work/erecord script
    install -Dm644 packaging/erecord.service "$root/lib/systemd/system/erecord.service"
    install -Dm644 packaging/erecord.default "$root/etc/default/erecord"
    for script in postinst prerm; do
        install -D "packaging/erecord.$script.sh" "$root/DEBIAN/$script"
    done
    echo /etc/default/erecord >"$root/DEBIAN/conffiles"
}

install -s "$build/packaging/erecord_static" "$dist/erecord"
add_service
make_deb erecord "sampling profiler for production machines" \
    "Records whole stacks, without frame pointers, into a small capture." "Suggests: ereport"
make_deb ereport "reports from erecord's captures" \
    "Names the stacks of a capture, and writes tables, flame graphs, pprof and SQLite." \
    "Recommends: libarchive13, libdebuginfod1"
du -h "$dist/erecord" "$dist"/*_"$version"_*.deb
