-- docs/sqlite.md explains these. Columns are only ever added.
-- event.sql adds a table and a view for each type of event.
PRAGMA application_id = 1163019600;  -- "EREP"
PRAGMA user_version = 1;

CREATE TABLE captures (
    id INTEGER PRIMARY KEY, file TEXT, host TEXT, target TEXT, kernel TEXT, cpu_model TEXT,
    start_unix_ns INTEGER, duration_ns INTEGER, frequency_hz INTEGER,
    taken INTEGER, samples INTEGER, lost INTEGER, clean_end INTEGER, intact INTEGER);
CREATE TABLE losses (capture_id INTEGER REFERENCES captures, reason TEXT, samples INTEGER);
CREATE TABLE event_losses (
    capture_id INTEGER REFERENCES captures, event TEXT, reason TEXT, samples INTEGER, cure TEXT);
CREATE TABLE sources (id INTEGER PRIMARY KEY, host TEXT);
CREATE TABLE labels (source_id INTEGER REFERENCES sources, key TEXT, value TEXT);
CREATE TABLE request_labels (labels_id INTEGER, key TEXT, value TEXT);
CREATE TABLE modules (
    id INTEGER PRIMARY KEY, name TEXT, path TEXT, build_id TEXT, symbols TEXT,
    self INTEGER, total INTEGER);
CREATE TABLE processes (
    id INTEGER PRIMARY KEY, source_id INTEGER REFERENCES sources, pid INTEGER, comm TEXT,
    executable TEXT, command_line TEXT, cgroup TEXT, container_id TEXT, kernel_thread INTEGER);
CREATE TABLE threads (
    id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes, tid INTEGER, name TEXT);
CREATE TABLE resident_rows (
    process_id INTEGER REFERENCES processes, from_ns INTEGER, until_ns INTEGER, bytes INTEGER);
CREATE TABLE functions (
    id INTEGER PRIMARY KEY, name TEXT, module_id INTEGER REFERENCES modules, file TEXT,
    self INTEGER, total INTEGER, self_ns INTEGER, total_ns INTEGER);
CREATE TABLE calls (
    caller_id INTEGER REFERENCES functions, callee_id INTEGER REFERENCES functions,
    samples INTEGER, cpu_ns INTEGER, PRIMARY KEY (caller_id, callee_id)) WITHOUT ROWID;
CREATE TABLE lines (
    function_id INTEGER REFERENCES functions, file TEXT, line INTEGER,
    self INTEGER, total INTEGER, self_ns INTEGER, total_ns INTEGER);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, function_id INTEGER REFERENCES functions, mangled TEXT, file TEXT,
    line INTEGER, address INTEGER, kind TEXT);
CREATE TABLE stack_entries (
    stack_id INTEGER, depth INTEGER, frame_id INTEGER REFERENCES frames,
    PRIMARY KEY (stack_id, depth)) WITHOUT ROWID;

CREATE VIEW stack_frames AS
SELECT stack_id, depth, functions.name AS function, frames.file, line, modules.name AS module,
       mangled, address, kind, function_id
FROM stack_entries
JOIN frames ON frames.id = frame_id
JOIN functions ON functions.id = function_id
LEFT JOIN modules ON modules.id = module_id;

CREATE VIEW function_totals AS
SELECT functions.name AS function, modules.name AS module, functions.self, functions.total,
       self_ns, total_ns, file, functions.id AS function_id
FROM functions LEFT JOIN modules ON modules.id = module_id;

CREATE VIEW line_totals AS
SELECT f.function, f.module, lines.file, line, lines.self, lines.total, lines.self_ns,
       lines.total_ns, function_id
FROM lines JOIN function_totals f USING (function_id);

CREATE VIEW callers AS
SELECT f.function, f.module, other.function AS caller, other.module AS caller_module,
       samples, cpu_ns
FROM calls
JOIN function_totals f ON f.function_id = callee_id
JOIN function_totals other ON other.function_id = caller_id;

CREATE VIEW callees AS
SELECT caller AS function, caller_module AS module, function AS callee, module AS callee_module,
       samples, cpu_ns
FROM callers;

CREATE VIEW residents AS
SELECT pid, comm, from_ns, until_ns, bytes, host, process_id
FROM resident_rows
JOIN processes ON processes.id = process_id
JOIN sources ON sources.id = source_id;

CREATE VIEW timeline AS
SELECT time_ns / 1000000000 AS second, sum(count) AS samples, sum(cpu_ns) AS cpu_ns
FROM sample_rows GROUP BY 1;
