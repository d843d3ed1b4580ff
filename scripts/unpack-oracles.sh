#!/usr/bin/env bash
# Puts Debian 12's libc, libstdc++, python3, redis and sqlite3 of both CPUs into the development cache.
# The tests compare the rules inferred from their code with those that their compiler wrote down.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cross.sh
source scripts/cross.sh

for arch in "${!triplets[@]}"; do
    root=$(unpack bookworm "$arch" alone libc6 libstdc++6 python3.11-minimal redis-tools libsqlite3-0)
    folder=$ERECORD_DEV_CACHE/runtimes/oracles-$arch
    mkdir -p "$folder"
    ln -sf "$root/usr/lib/${triplets[$arch]}"/{libc.so.6,libstdc++.so.6,libsqlite3.so.0} \
        "$root"/usr/bin/{python3.11,redis-check-rdb} "$folder"
done
