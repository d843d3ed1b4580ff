# shellcheck shell=bash
# shellcheck source=tests/fuzz/seeds/perf_map.sh
source "$SRC/tests/fuzz/seeds/perf_map.sh"
printf '\xef\xbb\xbf100 40 a\n180 40 b\n80 200 a\n300 0 none\n300 10 with\0zero\n310 10 cu' >saved
