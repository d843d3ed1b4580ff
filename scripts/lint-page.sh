#!/usr/bin/env bash
# Type-checks and lints the sources of ereport's HTML page, with Debian's tsc and eslint.
set -euo pipefail
cd "$(dirname "$0")/../report/page"
# Debian's Node packages find each other here, whichever build of Node runs them.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
/usr/bin/tsc --project .
/usr/bin/eslint --max-warnings 0 --format unix .
