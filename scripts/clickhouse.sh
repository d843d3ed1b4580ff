#!/usr/bin/env bash
# clickhouse.sh start FOLDER   starts a server on a loopback port with its data there, and prints its URL
# clickhouse.sh stop FOLDER [SIGNAL]
# A folder keeps its port from one start to the next. Where it has a certificate.pem and a key.pem,
# the server speaks TLS. The user `reader` may only read, and has the password of $READER_PASSWORD.
set -euo pipefail
PATH=$PATH:/usr/sbin

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

write_settings() {
    local folder=$1 port=$2 listener="<http_port>$2</http_port>"
    [[ ! -e $folder/certificate.pem ]] || listener="<https_port>$port</https_port>
  <openSSL><server>
    <certificateFile>$folder/certificate.pem</certificateFile>
    <privateKeyFile>$folder/key.pem</privateKeyFile>
    <verificationMode>none</verificationMode>
  </server></openSSL>"
    cat >"$folder/config.xml" <<END
<yandex>
  <listen_host>127.0.0.1</listen_host>
  $listener
  <path>$folder/data/</path>
  <logger><level>information</level><log>$folder/log</log></logger>
  <mark_cache_size>268435456</mark_cache_size>
  <users_config>users.xml</users_config>
</yandex>
END
    local place='<networks><ip>127.0.0.1</ip></networks><quota>default</quota>' hash
    hash=$(printf %s "${READER_PASSWORD:-}" | sha256sum)
    cat >"$folder/users.xml" <<END
<yandex>
  <profiles><default/><reader><readonly>1</readonly></reader></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/><profile>default</profile>$place</default>
    <reader>
      <password_sha256_hex>${hash%% *}</password_sha256_hex><profile>reader</profile>$place
    </reader>
  </users>
</yandex>
END
}

is_running() {
    [[ -e /proc/$1 && $(ps -o state= -p "$1") != Z ]]
}

start() {
    local folder=$1 port pid scheme=http
    [[ -s $folder/port ]] || free_port >"$folder/port"
    port=$(<"$folder/port")
    write_settings "$folder" "$port"
    : >"$folder/log"
    clickhouse-server --config-file="$folder/config.xml" </dev/null >"$folder/output" 2>&1 &
    pid=$!
    echo "$pid" >"$folder/pid"
    until grep -q 'Ready for connections' "$folder/log"; do
        is_running "$pid" || { cat "$folder"/{output,log} >&2 && exit 1; }
        sleep 0.05
    done
    [[ ! -e $folder/certificate.pem ]] || scheme=https
    echo "$scheme://127.0.0.1:$port"
}

stop() {
    local pid
    [[ -s $1/pid ]] || return 0
    pid=$(<"$1/pid")
    rm "$1/pid"
    kill "-${2:-TERM}" "$pid" 2>/dev/null || return 0
    while is_running "$pid"; do sleep 0.05; done
}

mkdir -p "$2"
case $1 in
    start) start "$(realpath "$2")" ;;
    stop) stop "${@:2}" ;;
    *) echo "usage: clickhouse.sh start|stop FOLDER" >&2 && exit 2 ;;
esac
