# shellcheck shell=bash
# The initial file systems of the guests.

# shellcheck source=scripts/cross.sh
source scripts/cross.sh

# archive FOLDER [FIND_EXPRESSION...]
archive() {
    (cd "$1" && find . "${@:2}" -print | cpio --quiet -o -H newc -R 0:0)
}

# add_busybox FOLDER ARCH INIT [OTHER_FOLDER] leaves out the commands that the other folder has.
add_busybox() {
    local applet busybox
    mkdir -p "$1"/{dev,etc,proc,sys,usr/bin}
    ln -s usr/bin "$1"
    install -d -m 1777 "$1/tmp"
    busybox=$(unpack "$(this_suite)" "$2" alone busybox-static)
    cp "$busybox/bin/busybox" "$1/bin"
    busybox=$(unpack "$(this_suite)" "$this_arch" alone busybox-static)
    for applet in $("$busybox/bin/busybox" --list | grep -vx busybox); do
        [[ -e ${4:-$1}/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
    done
    grep -E '^(root|nobody):' /etc/passwd >"$1/etc/passwd"
    grep -E '^(root|nogroup):' /etc/group >"$1/etc/group"
    cp "$3" "$1/init"
}

# make_bare_root FOLDER ARCH leaves FOLDER.cpio, with no library in it.
make_bare_root() {
    add_busybox "$1" "$2" tests/kernels/bare_init.sh
    cp "$(build_folder "$2")"/packaging/erecord_static "$1/erecord"
    cp "$(build_folder "$2")/workloads/stacks_static" "$1"
    archive "$1" >"$1.cpio"
}

# add_libraries FOLDER ARCH OTHER_FOLDER LIBRARY... adds those that neither folder has, and theirs.
add_libraries() {
    local folder=usr/lib/${triplets[$2]} library further
    for library in "${@:4}"; do
        if [[ ! -e $1/$folder/$library && ! -e $3/$folder/$library ]]; then
            [[ -e $(library_root "$2")/$folder/$library ]] || continue
            install -Dt "$1/$folder" "$(library_root "$2")/$folder/$library"
            mapfile -t further < <(needed_libraries "$1/$folder/$library")
            add_libraries "${@:1:3}" "${further[@]}"
        fi
    done
}

# make_test_root FOLDER ARCH DEBIAN_FOLDER FILE... leaves FOLDER.cpio. Our files keep their paths,
# which the tests have compiled in.
make_test_root() {
    local libraries unused
    add_busybox "$1" "$2" tests/kernels/init.sh "$3"
    cp -r --parents "${@:4}" "$PWD"/tests "$PWD"/packaging/erecord.{default,service} "$1"
    mapfile -t libraries < <(find "$1" -type f -perm -u+x | while read -r program; do
        needed_libraries "$program"
    done | sort -u)
    add_libraries "$1" "$2" "$3" "${libraries[@]}"
    unused='\./usr/(share/(doc|info|locale|man)|include|lib/[^/]*/gconv)'
    {
        archive "$3" -regextype egrep -regex "$unused" -prune -o
        archive "$1"
    } >"$1.cpio"
    rm -r "$1"
}
