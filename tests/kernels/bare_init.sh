#!/bin/sh
# The first process of a guest that holds only busybox, the static erecord and a static workload.
# The capture leaves by the second serial port.
: "${erecord_log:?is given on the command line of the kernel}"
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
stty -F "$erecord_log" -onlcr
/erecord --backend bpf -F 999 -o - --user nobody -- /stacks_static syscall 300 | base64 >"$erecord_log"
poweroff -f
