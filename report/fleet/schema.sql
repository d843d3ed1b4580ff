-- Version 1 of a fleet's database, as it is on each shard. docs/fleet-schema.md explains it.
-- A `day` counts from 1970 in UTC, and a time in `_ns` is a Unix time.

-- Which shard this is, and where the others are.
CREATE TABLE IF NOT EXISTS shards (
    version UInt32,
    number UInt32,
    urls Array(String),
    made DateTime DEFAULT now()
) ENGINE = MergeTree ORDER BY number;

-- What `prune` has removed lies before the latest of these.
CREATE TABLE IF NOT EXISTS horizons (
    first_day UInt32,
    first_detailed_day UInt32
) ENGINE = MergeTree ORDER BY first_day;

-- One run of erecord. Those of a cohort have the same labels and settings.
CREATE TABLE IF NOT EXISTS recordings (
    recording UInt64,
    cohort UInt64,
    lot UInt8,
    host String,
    label_keys Array(String),
    label_values Array(String),
    request_label_keys Array(String),
    period_ns UInt64,
    origin String,
    last_day UInt32
) ENGINE = ReplacingMergeTree(last_day) ORDER BY recording SETTINGS index_granularity = 1024;

-- A minute of a recording at most, with its books. This row is written last, and makes its slices
-- of `samples` count. A segment may be here several times: use `counted_segments`.
CREATE TABLE IF NOT EXISTS segments (
    day UInt32,
    start_ns UInt64,
    end_ns UInt64,
    recording UInt64,
    recording_id UInt64,
    number UInt64,
    fingerprint UInt64,
    worth UInt64,
    attempt UInt64,
    file String,
    opens_file UInt8,
    chunks UInt64,
    last_sequence UInt64,
    clean_end UInt8,
    highest_weight UInt32,
    identifying UInt8,
    taken UInt64,
    written UInt64,
    unwound_in_kernel UInt64,
    unwound_in_recorder UInt64,
    lost_reasons Array(String),
    lost_samples Array(UInt64),
    lost_cures Array(String),
    other_events Array(String),
    other_samples Array(UInt64),
    note_events Array(String),
    note_reasons Array(String),
    note_samples Array(UInt64),
    note_texts Array(String),
    damage Array(String),
    warnings Array(String),
    health String,
    chunk_steps_ns Array(UInt64),
    slices Array(UInt64),
    slice_events Array(String),
    slice_hours Array(UInt32),
    slice_rows Array(UInt64),
    pushed DateTime DEFAULT now()
) ENGINE = MergeTree PARTITION BY day ORDER BY start_ns SETTINGS index_granularity = 1024;

CREATE TABLE IF NOT EXISTS threads (
    day UInt32,
    recording UInt64,
    thread UInt64,
    has_process UInt8,
    pid UInt32,
    serial UInt64,
    process String,
    executable UInt64,
    cgroup String,
    container String,
    arguments Array(String),
    is_kernel_thread UInt8,
    runtimes Array(String),
    runtime_versions Array(String),
    runtime_is_supported Array(UInt8),
    tid UInt32,
    thread_name String,
    request_keys Array(String),
    request_values Array(String)
) ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY (recording, thread)
SETTINGS index_granularity = 1024;

-- A slice is one event's rows of one segment in one hour.
CREATE TABLE IF NOT EXISTS samples (
    event String,
    cohort UInt64,
    hour DateTime,
    recording UInt64,
    lot UInt8,
    kind UInt64,
    slice UInt64,
    thread UInt64,
    stack FixedString(16),
    time_ns UInt64,
    cpu_plus_one UInt32,
    occurrences UInt64,
    value1 UInt64,
    value2 UInt64,
    heaviest UInt64,
    queueing UInt8,
    ordinal UInt32,
    from_ns UInt64,
    length_ns UInt64,
    outcome UInt8,
    length_class UInt8,
    waker_thread UInt64,
    waker_stack FixedString(16),
    lock_stack FixedString(16)
) ENGINE = MergeTree PARTITION BY intDiv(toUInt32(hour), 86400)
ORDER BY (event, cohort, hour, recording, slice, thread, stack);

-- The same, merged over an hour and over a cohort's hosts. Here `slice` is one of `roll_ups`.
CREATE TABLE IF NOT EXISTS hourly AS samples;

-- Written after its rows of `hourly`, which then stand for those of its `slices`.
CREATE TABLE IF NOT EXISTS roll_ups (
    event String,
    cohort UInt64,
    hour DateTime,
    slice UInt64,
    row_count UInt64,
    slices Array(UInt64),
    listed DateTime,
    committed DateTime DEFAULT now()
) ENGINE = MergeTree PARTITION BY intDiv(toUInt32(hour), 86400) ORDER BY (event, cohort, hour)
SETTINGS index_granularity = 16;

-- Ids in these three follow from the contents. Frames are listed from the root.
CREATE TABLE IF NOT EXISTS stacks (
    stack FixedString(16),
    user_frames Array(UInt64),
    kernel_frames Array(UInt64),
    interpreter_frames Array(UInt64),
    ending UInt32,
    interpreter_ending UInt32,
    last_day UInt32
) ENGINE = ReplacingMergeTree(last_day) ORDER BY stack SETTINGS index_granularity = 256;

-- Names are here only where the capture has them, innermost first. A frame has a row for each.
CREATE TABLE IF NOT EXISTS frames (
    frame UInt64,
    naming UInt64,
    module UInt64,
    address UInt64,
    flags UInt32,
    function_distance Int32,
    names Array(String),
    mangled_names Array(String),
    files Array(String),
    start_lines Array(UInt32),
    lines Array(UInt32),
    seen_ns UInt64,
    last_day UInt32
) ENGINE = ReplacingMergeTree(last_day) ORDER BY (frame, naming) SETTINGS index_granularity = 256;

CREATE TABLE IF NOT EXISTS modules (
    module UInt64,
    path String,
    build_id String,
    encoded String,
    last_day UInt32
) ENGINE = ReplacingMergeTree(last_day) ORDER BY module SETTINGS index_granularity = 256;

-- Of each segment, the most complete copy.
CREATE VIEW IF NOT EXISTS counted_segments AS
SELECT * FROM segments
WHERE fingerprint != 0
    OR (recording_id, number) NOT IN (SELECT recording_id, number FROM segments WHERE fingerprint != 0)
ORDER BY worth DESC, pushed, attempt
LIMIT 1 BY recording_id, number, fingerprint;

-- Each sample once, with its host, process, container and labels.
CREATE VIEW IF NOT EXISTS counted_samples AS
SELECT event, hour, time_ns, host, label_keys, label_values, pid, process, container, cgroup, tid,
    thread_name, request_keys, request_values, stack, occurrences,
    if(event = 'cpu', occurrences * period_ns, if(event = 'waits', value1 + value2, value1)) AS amount
FROM (
    SELECT event, hour, time_ns, recording, stack, occurrences, value1, value2, pid, process,
        container, cgroup, tid, thread_name, request_keys, request_values
    FROM (
        SELECT event, hour, time_ns, recording, thread, stack, occurrences, value1, value2
        FROM samples WHERE slice IN (SELECT arrayJoin(slices) FROM counted_segments)
    ) AS counted
    ANY LEFT JOIN (
        SELECT thread, pid, process, container, cgroup, tid, thread_name, request_keys, request_values
        FROM threads
    ) AS their_threads USING thread
) AS placed
ANY LEFT JOIN (
    SELECT recording, host, label_keys, label_values, period_ns FROM recordings
) AS their_recordings USING recording;
