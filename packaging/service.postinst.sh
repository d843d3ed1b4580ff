#!/bin/sh
# The service is neither enabled nor started. One that already runs moves to the new version.
set -e
if [ "$1" = configure ] && [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    systemctl try-restart @UNIT@.service || true
fi
