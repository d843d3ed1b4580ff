# shellcheck shell=bash
# Mozilla's reader, for scripts that have prelude.sh.

export PROFILER_CLI_SESSION_DIR=$PWD/sessions

# open_profile FILE starts it with no network. As a job, since `profiler-cli load` gives its daemon
# only half a second to start.
open_profile() {
    unshare --net profiler-cli --daemon "$PWD/$1" --session test >reader.log 2>&1 &
    await compgen -G 'sessions/*.sock'
    await ask thread select t-0
}

close_profile() {
    profiler-cli stop test >/dev/null
    wait
}

ask() {
    profiler-cli "$@" --session test --json
}

# "NAME SELF TOTAL" for each function of the selected thread.
their_table() {
    ask thread functions --limit 100000 "$@" |
        jq -r '.functions[] | "\(.name) \(.selfSamples) \(.totalSamples)"' | sort
}
