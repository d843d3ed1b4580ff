-- For each type of event, whose row in record/model/event_types.h fills the braces. All counters
-- share one.
CREATE TABLE {table} (
    id INTEGER PRIMARY KEY, count INTEGER, {values} INTEGER, time_ns INTEGER,
    thread_id INTEGER REFERENCES threads, stack_id INTEGER, ending TEXT, cpu INTEGER,
    labels_id INTEGER{more});

CREATE VIEW {view} AS
SELECT count, {value_names}, pid, tid, comm, stack_id, time_ns, threads.name AS thread, ending,
       host, cgroup, container_id, process_id, thread_id, source_id, cpu, labels_id{more_names}
FROM {table}
JOIN threads ON threads.id = thread_id
JOIN processes ON processes.id = process_id
JOIN sources ON sources.id = source_id;
