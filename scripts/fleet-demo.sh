#!/usr/bin/env bash
# Records two versions of scripts/demo.c, pushes them to two shards on loopback, and compares them.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

work=$(mktemp -d)
clean_up() {
    scripts/clickhouse.sh stop "$work/shard1"
    scripts/clickhouse.sh stop "$work/shard2"
    rm -rf "$work"
}
trap clean_up EXIT

show() {
    printf '\n$ ereport %s\n' "$*"
    build/bin/ereport "$@"
}

first=$(scripts/clickhouse.sh start "$work/shard1")
second=$(scripts/clickhouse.sh start "$work/shard2")

mkdir "$work/captures"
declare -A rounds=([41]=100 [42]=300)
for run in 1 2 3 4; do
    for version in 41 42; do
        as_root build/bin/erecord --quiet --user "$(id -un)" -F 499 --label service=checkout \
            --label "version=$version" -o "$work/captures/$version-$run.ecap" \
            -- build/demo 400000 "${rounds[$version]}"
    done
done

show fleet init --db "$first" --db "$second"
show fleet push "$work/captures" --db "$first"
show fleet status --db "$first"
show diff --db "$first" --label service=checkout --before version=41 --after version=42 -n 5
