#!/usr/bin/env bash
# build-on-musl.sh NAME... builds sqlite, lua, python, ruby, perl or php from the sources that Debian
# 12 has, against musl, into the development cache. Neither Debian nor conda-forge ships such builds.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/debian.sh
source scripts/debian.sh

declare -A sources=([sqlite]=sqlite3 [lua]=lua5.4 [python]=python3.11 [ruby]=ruby3.1 [perl]=perl
    [php]=php8.2)
declare -A folders=([sqlite]=sqlite [lua]=lua [python]=python-3.11 [ruby]=ruby-3.1 [perl]=perl-5.36
    [php]=php-8.2)
without_tables=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# Each is run in its source's folder, and installs under $1.
build_sqlite() {
    ./configure --disable-tcl
    make sqlite3.c shell.c
    printf '%s\n' sqlite3.c shell.c |
        xargs -P 2 -n 1 musl-gcc -O2 "${without_tables[@]}" -DSQLITE_OMIT_LOAD_EXTENSION -c
    musl-gcc -s -static sqlite3.o shell.o -o "$1/bin/static"
    musl-gcc -s sqlite3.o shell.o -o "$1/bin/shared"
}

build_lua() {
    make -C src lua CC=musl-gcc CFLAGS="-Os ${without_tables[*]} -DLUA_USE_POSIX"
    install -s src/lua "$1/bin"
}

build_python() {
    ./configure --prefix="$1" --enable-shared --without-ensurepip --disable-test-modules \
        CC="$compiler" OPT="-O2 -DNDEBUG" LDFLAGS="-Wl,-rpath,$1/lib"
    make
    make -j1 install COMPILEALL_OPTS=-h
}

build_ruby() {
    # Or else it would download them.
    : >gems/bundled_gems
    autoconf
    ./configure --prefix="$1" --enable-shared --disable-install-doc --disable-jit-support \
        --without-gmp --with-out-ext=bigdecimal,fiddle,nkf,openssl,psych,readline,ripper,zlib CC="$compiler" \
        optflags=-O2 debugflags=
    make
    # Its gems cannot be installed without YAML.
    sed -i '/^ *install_default_gem(/d' tool/rbinstall.rb
    make install-local install-ext
}

build_perl() {
    ./Configure -des -Dprefix="$1" -Dcc="$compiler" -Dusethreads -Duseshrplib -Doptimize=-O2 \
        -Dlibs=-lm -Dlibpth="/usr/lib/$triplet" -Dglibpth=' ' -Dusrinc="/usr/include/$triplet" \
        -Dlocincpth=' ' -Dusenm=false -Dnoextensions='Encode Unicode/Collate XS/APItest'
    make
    make install.perl
}

build_php() {
    ./configure --prefix="$1" --disable-all --disable-phpdbg --without-valgrind --enable-opcache --enable-pcntl \
        --enable-posix CC="$compiler" CFLAGS=-O2
    make
    make install-cli install-cgi install-modules
}

triplet=$(uname -m)-linux-musl
MAKEFLAGS=-j$(nproc)
# The machine's libraries are built against glibc.
export MAKEFLAGS PKG_CONFIG_LIBDIR=/nonexistent
for name in "$@"; do
    [[ ${sources[$name]:-} ]] || die "no recipe for '$name'" "choose from: ${!sources[*]}"
    folder=$ERECORD_DEV_CACHE/runtimes/${folders[$name]}-musl
    [[ -e $folder/fetched ]] && continue
    echo "dev: building $name against musl, once" >&2
    install_packages <(printf '%s\n' autoconf make musl-tools tcl) >&2
    rm -rf "$folder"
    mkdir -p "$folder"/{bin,kernel-headers,work/source}
    ln -s /usr/include/{linux,asm-generic,"$(gcc -dumpmachine)"/asm} "$folder/kernel-headers"
    compiler=$folder/bin/cc
    # Python's configure asks for the triplet, and would be told glibc's.
    cat >"$compiler" <<END
#!/bin/sh
case \$1 in *-print-multiarch) exec echo $triplet; esac
exec musl-gcc -isystem '$folder/kernel-headers' "\$@"
END
    chmod +x "$compiler"
    download_into "$folder/work" bookworm "$(dpkg --print-architecture)" source "${sources[$name]}" >&2
    tar -xf "$folder"/work/archives/*.orig.tar.?z --strip-components=1 -C "$folder/work/source"
    trap 'tail -20 "$folder/work/log" >&2' ERR
    (
        cd "$folder/work/source"
        "build_$name" "$folder"
    ) >"$folder/work/log" 2>&1
    trap - ERR
    rm -rf "$folder/work"
    touch "$folder/fetched"
done
