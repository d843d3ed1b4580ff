#!/usr/bin/env bash
# Type-checks and lints the sources of ereport's HTML page, with Debian's tsc and eslint. It also lints
# the tests' programs for Node.
set -euo pipefail
cd "$(dirname "$0")/.."
# Debian's Node packages find each other here, whichever build of Node runs them.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
/usr/bin/tsc --project report/page
/usr/bin/eslint --max-warnings 0 --format unix report/page tests/node/programs tests/fleet/chdb
