# shellcheck shell=bash
# Sourced by the scripts of the fleet's tests. The shards keep their ports in their folders.

export TZ=UTC
unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD CURL_CA_BUNDLE
export NETRC=$PWD/netrc no_proxy='*'
DB=$(cat shard1/url 2>/dev/null || true)
DB2=$(cat shard2/url 2>/dev/null || true)
export DB DB2

# start_shard NUMBER. The server is no job of this script, and outlives it.
start_shard() {
    mkdir -p "shard$1"
    setsid -w "$SRC/scripts/clickhouse.sh" start "shard$1" >"shard$1/url"
}

# stop_shard NUMBER [SIGNAL]
stop_shard() {
    "$SRC/scripts/clickhouse.sh" stop "shard$1" "${2:-TERM}"
}

# sql URL QUERY
sql() {
    curl -sS --fail-with-body "$1/?database=erecord" --data-binary "$2"
}

# Summed over the shards.
count() {
    echo $(($(sql "$DB" "$1") + $(sql "$DB2" "$1")))
}

has_samples_in_fleet() {
    [[ $(ereport fleet status --json --db "$DB" | jq .samples) == "$1" ]]
}
