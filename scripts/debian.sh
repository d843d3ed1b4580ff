# shellcheck shell=bash
# Unpacks Debian packages of any release and CPU into the cache. Nothing is installed, and nothing
# of theirs is run.

# shellcheck source=scripts/common.sh
source scripts/common.sh

known_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -m1 .
}

debian_mirror() {
    known_mirror || { as_root apt-get update -q >&2 && known_mirror; } ||
        die "apt knows no mirror of Debian" "this command needs a Debian machine"
}

# private_apt FOLDER ARCH PROGRAM ARGUMENT... runs apt as on an empty machine.
private_apt() {
    "$3" -o "Dir::State=$1" -o "Dir::State::Status=$1/status" -o "Dir::Cache=$1" \
        -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=- \
        -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)" \
        -o Acquire::Languages=none -o Acquire::Retries=3 "${@:4}"
}

# download_into FOLDER SUITE ARCH HOW PACKAGE... leaves their files in FOLDER/archives.
download_into() {
    local apt=(private_apt "$1" "$3") type=deb mirror kernel
    mirror=$(debian_mirror) || return
    mkdir -p "$1"/{lists,archives}/partial && : >"$1/status"
    [[ $4 != source ]] || type=deb-src
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
        >"$1/sources.list"
    "${apt[@]}" apt-get -qq --error-on=any update || return
    case $4 in
        whole) "${apt[@]}" apt-get -qq install --download-only --no-install-recommends "${@:5}" ;;
        alone) (cd "$1/archives" && "${apt[@]}" apt-get -qq download "${@:5}") ;;
        source) (cd "$1/archives" && "${apt[@]}" apt-get -qq source --download-only "${@:5}") ;;
        kernel)
            kernel=$("${apt[@]}" apt-cache depends "$5" | awk '/Depends: linux-image/ { print $2 }')
            [[ $kernel ]] && (cd "$1/archives" && "${apt[@]}" apt-get -qq download "$kernel")
            ;;
    esac
}

# unpack SUITE ARCH HOW PACKAGE... prints the folder that holds the packages' files. HOW is `alone`,
# `whole` for all that they depend on too, or `kernel` for the image that a metapackage stands for.
unpack() (
    folder=$ERECORD_DEV_CACHE/packages/$1-$2-$4-$(cksum <<<"$*" | cut -d' ' -f1)
    if [[ ! -d $folder ]]; then
        echo "dev: unpacking ${*:4} of Debian $1 for $2" >&2
        mkdir -p "${folder%/*}"
        partial=$(mktemp -d "$folder.XXXXXX") || exit
        trap 'rm -rf "$partial"' EXIT
        download_into "$partial" "$@" >&2 || die "cannot download ${*:4} of Debian $1 for $2"
        mkdir -p "$partial"/files/usr/{bin,lib,sbin}
        ln -s usr/{bin,lib,sbin} "$partial/files"
        for package in "$partial"/archives/*.deb; do
            dpkg-deb --fsys-tarfile "$package" |
                tar -x --keep-directory-symlink --no-same-owner -C "$partial/files" ||
                die "cannot unpack $package"
        done
        # An absolute link would lead out of the folder, to this machine's own files.
        find "$partial/files" -lname '/*' -printf '%l\0%p\0' |
            while read -rd '' target && read -rd '' link; do
                ln -sfnr "$partial/files$target" "$link"
            done
        mv -T "$partial/files" "$folder" || [[ -d $folder ]]
    fi
    echo "$folder"
)
