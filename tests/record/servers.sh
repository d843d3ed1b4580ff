# shellcheck shell=bash
# Real servers under load, in the current folder. Each start_ function leaves the pids of the main
# process and of its client in $server and $client. It needs prelude.sh.

start_postgres() {
    local bin=(/usr/lib/postgresql/*/bin)
    PATH=${bin[-1]}:$PATH
    export PGHOST=$PWD PGPORT=5432 PGUSER=bench PGDATABASE=postgres
    chmod 777 .
    as_nobody initdb --no-sync --auth trust --username bench --locale C data >initdb.log
    (as_nobody_exec postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off \
        -c dynamic_shared_memory_type=mmap) 2>postgres.log &
    server=$!
    await pg_isready
    pgbench --initialize --quiet 2>pgbench.log
    pgbench --client 4 --time 600 --no-vacuum >pgbench.log 2>&1 &
    client=$!
    await has_four_backends
}

as_nobody_exec() {
    exec setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

has_four_backends() {
    (($(pgrep -c -P "$server" -f 'postgres: bench') == 4))
}

start_nginx() {
    local port
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    chmod 755 .
    seq 3000 >index.html
    cat >nginx.conf <<END
daemon off;
worker_processes 3;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    gzip on;
    server {
        listen 127.0.0.1:$port reuseport;
        root .;
    }
}
END
    nginx -p "$PWD" -c nginx.conf -e nginx.log &
    server=$!
    # They are started once the port is bound.
    await has_three_workers
    wrk --threads 1 --connections 32 --duration 600 --header 'Accept-Encoding: gzip' \
        "http://127.0.0.1:$port/" >wrk.log &
    client=$!
}

has_three_workers() {
    (($(pgrep -c -P "$server") == 3))
}

# The CPU time of the server, its children and those that have ended.
server_cpu_ms() {
    local pid fields total=0
    for pid in "$server" $(pgrep -P "$server"); do
        read -ra fields <"/proc/$pid/stat" || continue
        total=$((total + (fields[13] + fields[14] + fields[15] + fields[16]) * 10))
    done
    echo "$total"
}

server_has_spun() {
    (($(server_cpu_ms) >= $1))
}

# record_server MS OPTION... records until the server has used that much more CPU time, and leaves
# what /proc says of that in the file cpu_ms. The client is held still while either is read.
record_server() {
    local before recorder
    rm -f profile.ecap
    kill -STOP "$client"
    erecord "${@:2}" &
    recorder=$!
    await test -s profile.ecap
    before=$(server_cpu_ms)
    kill -CONT "$client"
    await server_has_spun $((before + $1))
    kill -STOP "$client"
    echo $(($(server_cpu_ms) - before)) >cpu_ms
    kill -INT "$recorder"
    wait "$recorder"
    kill -CONT "$client"
}

# PostgreSQL's children lead process groups of their own, and it must give back its shared memory.
stop_server() {
    disown "$client"
    kill -KILL "$client"
    kill -QUIT "$server"
    wait "$server" || true
}
