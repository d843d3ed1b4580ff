# shellcheck shell=bash
PYTHONPATH=$SRC/tests/perf_data python3 -B "$SRC/tests/fuzz/seeds/perf_data.py"
