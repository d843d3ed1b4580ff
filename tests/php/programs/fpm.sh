#!/usr/bin/env bash
# fpm.sh OPTION... becomes a php-fpm with one worker, which listens on ./fpm.sock.
set -euo pipefail

cat >fpm.conf <<EOF
error_log = $PWD/fpm.log
[pool]
listen = $PWD/fpm.sock
pm = static
pm.max_children = 1
EOF
exec /usr/sbin/php-fpm8.2 --nodaemonize --allow-to-run-as-root -n -y fpm.conf "$@"
