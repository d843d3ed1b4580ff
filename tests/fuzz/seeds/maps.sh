# shellcheck shell=bash
cat /proc/self/maps >own
cat /proc/self/status >status
printf '%s\n' '1000-9000 r-xp 00001000 08:01 12 /a b (deleted)' '2000-3000 rwxp 00000000 00:00 0' \
    '8000-a000 r-xs 00000000 103:02 7    /memfd:x\012y' >overlapping
