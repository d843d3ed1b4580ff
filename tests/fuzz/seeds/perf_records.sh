# shellcheck shell=bash
bash -euo pipefail "$SRC/tests/fuzz/seeds/perf_data.sh"
