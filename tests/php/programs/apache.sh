#!/usr/bin/env bash
# apache.sh PORT becomes an Apache with PHP's module and one worker, which serves the current folder
# on loopback.
set -euo pipefail

modules=/usr/lib/apache2/modules
cat >apache.conf <<EOF
LoadModule mpm_prefork_module $modules/mod_mpm_prefork.so
LoadModule authz_core_module $modules/mod_authz_core.so
LoadModule php_module $modules/lib$(readlink /usr/bin/php.default).so
Listen 127.0.0.1:$1
ServerName localhost
User nobody
Group nogroup
PidFile apache.pid
ErrorLog apache.log
DocumentRoot $PWD
StartServers 1
MinSpareServers 1
MaxRequestWorkers 1
SetHandler application/x-httpd-php
EOF
exec /usr/sbin/apache2 -d "$PWD" -f apache.conf -DFOREGROUND
