# shellcheck shell=bash
# Sourced by the scripts of the recorder's tests, inside their scratch folder.

export WORKLOADS=$BUILD/workloads
export PATH=$WORKLOADS:$PATH:/usr/sbin
unset SUDO_UID SUDO_GID SUDO_USER

# With job control each job leads a process group, and does not ignore SIGINT.
end_jobs() {
    local job
    for job in $(jobs -p); do
        kill -KILL -- "-$job" 2>/dev/null || true
    done
}
set -m
trap end_jobs EXIT

# await COMMAND... repeats the command until it succeeds, and ends the script after a minute.
await() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for: $*" >&2
            exit 99
        fi
        sleep 0.02
    done
}

# await_exit PID is `wait` for a job that gets stopped. `wait -f` alone now and then gives the stop's
# status, where the job ends just as it is continued.
await_exit() {
    wait -f "$1" || wait "$1"
}

# runs PID NAME succeeds once the process has become that program.
runs() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}

cpu_ms() {
    local fields
    read -ra fields <"/proc/$1/stat"
    echo $(((fields[13] + fields[14]) * 10))
}

# has_spun PID MS succeeds once the process has used that much CPU time.
has_spun() {
    (($(cpu_ms "$1") >= $2))
}

# record_for_cpu_ms MS PID OPTION... attaches until the process has spun for that much longer.
record_for_cpu_ms() {
    erecord -p "$2" "${@:3}" &
    await test -s profile.ecap
    await has_spun "$2" $(($(cpu_ms "$2") + $1))
    kill -INT $!
    wait $!
}

# has_samples [CAPTURE] succeeds once a sample has reached the file.
has_samples() {
    [[ $(ereport folded "${1:-profile.ecap}") ]]
}

build_id() {
    readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# Lets other users work in the scratch folder. The build folder may be out of their reach, so the
# named programs are copied here.
share() {
    local program
    chmod 777 .
    for program in "$@"; do
        cp "$(command -v "$program")" .
    done
}

as_nobody() {
    setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}
