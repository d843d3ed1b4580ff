-- Whole waits, with their lengths and wakers.
CREATE TABLE ended_wait_rows (
    count INTEGER, total_ns INTEGER, least_ns INTEGER, below_ns INTEGER, longest_ns INTEGER,
    longest_start_ns INTEGER, cause TEXT, idle INTEGER, lock TEXT,
    thread_id INTEGER REFERENCES threads, labels_id INTEGER, stack_id INTEGER,
    site_id INTEGER REFERENCES frames, ended_by TEXT, waker TEXT, waker_tid INTEGER,
    waker_thread_id INTEGER REFERENCES threads, waker_stack_id INTEGER,
    waker_site_id INTEGER REFERENCES frames);

CREATE VIEW ended_waits AS
SELECT count, ended_wait_rows.total_ns AS total_ns, least_ns, below_ns, longest_ns,
       longest_start_ns, cause, idle, lock,
       own.name AS function, site.file, site.line, pid, tid, comm, threads.name AS thread, stack_id,
       ended_by, waker, waker_tid, other.name AS waker_function, waker_site.file AS waker_file,
       waker_site.line AS waker_line, waker_stack_id, labels_id, process_id, thread_id,
       waker_thread_id, source_id
FROM ended_wait_rows
JOIN threads ON threads.id = thread_id
JOIN processes ON processes.id = process_id
LEFT JOIN frames site ON site.id = site_id
LEFT JOIN functions own ON own.id = site.function_id
LEFT JOIN frames waker_site ON waker_site.id = waker_site_id
LEFT JOIN functions other ON other.id = waker_site.function_id;
