#!/bin/bash
# The first process of a guest. It runs the tests of /programs that match /filter, reports on the
# second serial port, copies the folder that /cases names to its disk if it has one, and powers off.
export PATH=/usr/bin:/bin CI=true GTEST_COLOR=no
: "${erecord_log:?is given on the command line of the kernel}"
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
mount -t cgroup2 none /sys/fs/cgroup
# As under systemd. Until a controller is switched on, no child cgroup can have perf events.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
ln -s /proc/self/fd /dev/fd
# Debian's own level, 3, keeps perf events from all but root. This is the kernel's default.
echo 2 >/proc/sys/kernel/perf_event_paranoid
# An emulated CPU is slow, and the kernel would answer by lowering the highest rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
# Only the kernels for clouds have the disk's driver built in.
if [[ -s /modules/nvme.ko ]]; then
    for module in nvme-auth nvme-core nvme; do insmod "/modules/$module.ko"; done
fi

stty -F "$erecord_log" -onlcr
{
    echo "guest: Linux $(uname -r)"
    status=0
    while read -r program; do
        "$program" --gtest_filter="$(</filter)" </dev/null || status=1
    done </programs
    echo "guest: exit $status"
} >"$erecord_log" 2>&1
if [[ -b /dev/nvme0n1 ]]; then
    tar -cf /dev/nvme0n1 -C "$(</cases)" . && sync
fi
poweroff -f
