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
php=$(readlink /usr/bin/php.default)
exec "/usr/sbin/php-fpm${php#php}" --nodaemonize --allow-to-run-as-root -n -y fpm.conf "$@"
