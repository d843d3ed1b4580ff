# shellcheck shell=bash
# Packs programs with the tools that distributions and image builders use.

export debug=usr/lib/debug/app.debug

# split_debug BINARY DEBUG_FILE
split_debug() {
    mkdir -p "$(dirname "$2")"
    objcopy --only-keep-debug "$1" "$2"
    objcopy --strip-all --add-gnu-debuglink="$2" "$1"
}

# make_deb ROOT PACKAGE [OPTION...]
make_deb() {
    install -d -m 755 "$1/DEBIAN"
    printf '%s\n' 'Package: app-dbgsym' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
        'Description: debug symbols' >"$1/DEBIAN/control"
    dpkg-deb --root-owner-group "${@:3}" --build "$1" "$2" >/dev/null
    rm -r "$1/DEBIAN"
}

# make_rpms SOURCE writes app.rpm and app-debuginfo.rpm. The unstripped app is rpmbuild/app.
make_rpms() {
    cat >app.spec <<END
Name: app
Version: 1
Release: 1
Summary: app
License: none
%description
app
%{!?_enable_debug_packages:%debug_package}
%prep
%setup -q -c -T
%build
gcc -g -O2 $1 -o app
gcc -g -O2 -DEXIT_BASE=3 $1 -o twin
cp app %{_topdir}
%install
install -D -t %{buildroot}/usr/bin app twin
ln %{buildroot}/usr/bin/app %{buildroot}/usr/bin/link
%files
/usr/bin/*
END
    rpmbuild --quiet -bb app.spec --define "_topdir $PWD/rpmbuild" --dbpath "$PWD/rpmbuild/db" \
        --define "_tmppath $PWD/rpmbuild" --noclean \
        --define '_find_debuginfo_dwz_opts --run-dwz' --define '_rpmfilename %%{NAME}.rpm' >&2
    mv rpmbuild/RPMS/*.rpm .
}

# add_blob LAYOUT TYPE stores its input, and prints the descriptor.
add_blob() {
    local digest
    cat >"$1/new"
    digest=$(sha256sum <"$1/new" | cut -d' ' -f1)
    printf '{"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %s}' \
        "$2" "$digest" "$(stat -c %s "$1/new")"
    mv "$1/new" "$1/blobs/sha256/$digest"
}

# make_image ROOT LAYOUT writes an OCI layout, as `docker save` holds one, and layer-digest.
make_image() {
    local layer config manifest
    mkdir -p "$2/blobs/sha256"
    echo '{"imageLayoutVersion": "1.0.0"}' >"$2/oci-layout"
    layer=$(tar cz -C "$1" . | add_blob "$2" layer.v1.tar+gzip)
    ls "$2/blobs/sha256" >layer-digest
    config=$(echo '{"architecture": "amd64", "os": "linux"}' | add_blob "$2" config.v1+json)
    manifest=$(echo "{\"schemaVersion\": 2, \"config\": $config, \"layers\": [$layer]}" |
        add_blob "$2" manifest.v1+json)
    echo "{\"schemaVersion\": 2, \"manifests\": [$manifest]}" >"$2/index.json"
}
