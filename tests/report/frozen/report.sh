#!/usr/bin/env bash
# report.sh CAPTURE prints what NAME.txt holds for NAME.ecap. It asks for nothing that the debug
# files of the reading machine could change.
set -euo pipefail
ereport check - <"$1"
ereport info --json "$1" | jq -c '{format_version, clean_end, duration_s, frequency_hz, taken,
    samples, lost, stacks, unwound, waits, labels: .captures[0].labels}' |
    jq -cf "$(dirname "$0")/../by_value.jq"
ereport folded "$1" --by module --to 1s
ereport folded "$1" --by line --no-native --focus '^(tuned|steady|minor|Cart\..*)$'
if ereport info --json "$1" | jq -e '.captures[0].off_cpu' >/dev/null; then
    ereport folded "$1" --no-native --off-cpu --focus '^<module>$'
fi
