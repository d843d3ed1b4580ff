#!/usr/bin/env bash
# Puts Debian's Node into the development cache, where the tests find it. It cannot be installed
# beside another build.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

folder=$ERECORD_DEV_CACHE/runtimes/nodejs-debian
[[ ! -e $folder/fetched ]] || exit 0
echo "dev: fetching Debian's Node" >&2
rm -rf "$folder"
mkdir -p "$folder/bin"
cd "$folder"
as_root apt-get update -q >&2
library=$(apt-cache pkgnames libnode | grep -x 'libnode[0-9]*' | sort | tail -1)
version=$(apt-cache show --no-all-versions "$library" | sed -n 's/^Version: //p')
apt-get download -q "$library" "nodejs=$version" >&2 || die "cannot fetch $library from Debian"
for package in *.deb; do
    dpkg-deb -x "$package" .
    rm "$package"
done
cat >bin/node <<END
#!/bin/sh
LD_LIBRARY_PATH="$(dirname "$folder"/usr/lib/*/libnode.so.*)" exec "$folder/usr/bin/node" "\$@"
END
chmod +x bin/node
touch fetched
