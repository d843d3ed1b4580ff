#!/usr/bin/env bash
# package.sh BUILD FOLDER [ARCH] puts the static erecord, an .rpm of it and a .deb of each program in
# FOLDER. For the other CPU they come from BUILD/ARCH, and BUILD's programs speak for them.
set -euo pipefail
shopt -s nullglob inherit_errexit
native=$(realpath "$1")
mkdir -p "$2"
dist=$(realpath "$2")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cross.sh
source scripts/cross.sh
umask 022

version=$("$native/bin/erecord" --version | cut -d' ' -f2)
architecture=${3:-$this_arch}
triplet=${triplets[$architecture]}
build=$native
[[ $architecture == "$this_arch" ]] || build+=/$architecture
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The dynamic linker has another name on each CPU.
libraries_of() {
    needed_libraries "$1" | sed '/^ld-/d'
}

dependencies() {
    local found package
    # dpkg-shlibdeps runs only beside a debian/control, on a program in its package's folder.
    install -D /dev/null "$work/debian/control"
    install -D "$native/bin/$1" "$work/debian/$1/DEBIAN/../$1"
    found=$(cd "$work" && dpkg-shlibdeps -O "debian/$1/$1" | sed 's/^shlibs:Depends=//')
    if [[ $build == "$native" ]]; then
        echo "$found"
        return
    fi
    # It knows only this CPU's symbols, so the other needs the releases that it was built with.
    [[ $(libraries_of "$build/bin/$1") == "$(libraries_of "$native/bin/$1")" ]] ||
        die "$1 needs other libraries on $architecture than here" "package it on such a machine"
    tr , '\n' <<<"$found" | while read -r package _; do
        dpkg-query -W -f '${Package} (>= ${Version})\n' "$package:$this_arch" | sed 's/-[^ -]*)$/)/'
    done | paste -sd, | sed 's/,/, /g'
}

# add_program ROOT PROGRAM FILE
add_program() {
    install -Ds --strip-program="$triplet-strip" "$3" "$1/usr/bin/$2"
    packaging/from_help.py "$native/bin/$2" "$1/usr/share"
    gzip -9n "$1/usr/share/man/man1/$2.1"
    install -Dm644 -t "$1/usr/share/doc/$2" docs/*.md
}

# add_service ROOT UNIT_FOLDER UNIT [MODE_OF_OPTIONS]
add_service() {
    install -Dm644 "packaging/$3.service" "$1/$2/$3.service"
    install -Dm"${4:-644}" "packaging/$3.default" "$1/etc/default/$3"
}

# add_debian_service ROOT UNIT [MODE_OF_OPTIONS]
add_debian_service() {
    local script
    add_service "$1" lib/systemd/system "${@:2}"
    for script in postinst prerm; do
        sed "s/@UNIT@/$2/" "packaging/service.$script.sh" | install -D /dev/fd/0 "$1/DEBIAN/$script"
    done
    echo "/etc/default/$2" >"$1/DEBIAN/conffiles"
}

# add_sampler ROOT. It keeps its symbols, which name its frames.
add_sampler() {
    install -Dm644 -t "$1/usr/lib/erecord" "$build/lib/liberecord_alloc.so"
}

# add_header ROOT
add_header() {
    install -Dm644 -t "$1/usr/include/erecord" include/erecord/labels.h
}

# make_deb PROGRAM SUMMARY DESCRIPTION [CONTROL_LINE...]
make_deb() {
    local root=$work/$1 depends
    add_program "$root" "$1" "$build/bin/$1"
    mkdir -p "$root/DEBIAN"
    depends=$(dependencies "$1")
    printf '%s\n' "Package: $1" "Version: $version" "Architecture: $architecture" \
        "Maintainer: The erecord project" "Section: devel" "Priority: optional" \
        "Installed-Size: $(du -sk "$root" | cut -f1)" "Depends: $depends" "${@:4}" \
        "Description: $2" " $3" >"$root/DEBIAN/control"
    dpkg-deb --root-owner-group --build "$root" "$dist/${1}_${version}_$architecture.deb" >/dev/null
}

make_debs() {
    local root=$work/erecord
    add_debian_service "$root" erecord
    add_sampler "$root"
    add_header "$root"
    make_deb erecord "sampling profiler for production machines" \
        "Records whole stacks, without frame pointers, into a small capture." "Suggests: ereport"
    # Its options may hold a password.
    add_debian_service "$work/ereport" ereport-push 600
    make_deb ereport "reports from erecord's captures" \
        "Names the stacks of a capture, and writes tables, flame graphs, pprof and SQLite." \
        "Recommends: libarchive13, libcurl4, libdebuginfod1, libllvm19 | libllvm15"
}

# It holds the static file, as no such system has Debian's libraries.
make_rpm() {
    local root=$work/rpm-root
    add_program "$root" erecord "$dist/erecord"
    add_service "$root" usr/lib/systemd/system erecord
    add_sampler "$root"
    add_header "$root"
    mv "$root"/usr/share/zsh/{vendor-completions,site-functions}
    rpmbuild -bb --quiet --target "${triplet%%-*}-linux" packaging/erecord.spec \
        --define "_topdir $work/rpm" --define "_dbpath $work/rpm/db" --define "_rpmdir $work/out" \
        --define "version $version" --define "tree $root" >/dev/null
    cp "$work"/out/*/*.rpm "$dist"
}

install -s --strip-program="$triplet-strip" "$build/packaging/erecord_static" "$dist/erecord"
make_debs
make_rpm
du -h "$dist/erecord" "$dist"/*_"$version"_*.deb "$dist"/*-"$version"-*.rpm
