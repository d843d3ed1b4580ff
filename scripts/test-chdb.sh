#!/usr/bin/env bash
# test-chdb.sh [FILTER] runs the fleet's tests with today's ClickHouse in the place of Debian's.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

# ClickHouse's own package of its engine as a library.
root=$ERECORD_DEV_CACHE/chdb
if [[ ! -e $root/fetched ]]; then
    npm install --prefix "$root" --silent --ignore-scripts --no-audit --no-fund --no-update-notifier chdb@3.4.0 ||
        die "cannot fetch chdb from npm"
    touch "$root/fetched"
fi
mkdir -p "$root/bin"
printf '#!/bin/sh\nNODE_PATH=%q exec %q %q "$@"\n' "$root/node_modules" "$(command -v node)" \
    "$PWD/tests/fleet/chdb/server.js" >"$root/bin/clickhouse-server"
chmod +x "$root/bin/clickhouse-server"

ninja -C build -j "$(nproc)" fleet_tests
# Users and TLS are the server's, and no part of the library.
as_root env PATH="$root/bin:$PATH" CI=true build/tests/fleet/fleet_tests \
    --gtest_filter="${1:-Fleet*:-FleetAccess.*}"
