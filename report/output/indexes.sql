-- Built once the rows are in, which is faster than keeping them up.
CREATE INDEX stack_entries_by_frame ON stack_entries (frame_id);
CREATE INDEX frames_by_function ON frames (function_id);
CREATE INDEX functions_by_name ON functions (name);
CREATE INDEX lines_by_function ON lines (function_id);
CREATE INDEX calls_by_callee ON calls (callee_id);
CREATE INDEX labels_by_source ON labels (source_id, key);
CREATE INDEX request_labels_by_id ON request_labels (labels_id, key);
ANALYZE;
