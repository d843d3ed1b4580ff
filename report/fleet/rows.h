#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The rows of schema.sql, which explains them.
namespace ereport::fleet {

// All zero for none.
using StackId = std::array<uint64_t, 2>;

struct RecordingRow {
    static constexpr std::string_view kTable = "recordings";
    uint64_t recording = 0;
    uint64_t cohort = 0;
    uint8_t lot = 0;
    std::string host;
    std::vector<std::string> label_keys;
    std::vector<std::string> label_values;
    std::vector<std::string> request_label_keys;
    uint64_t period_ns = 0;
    std::string origin;
    uint32_t last_day = 0;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("recording", row.recording);
        visit("cohort", row.cohort);
        visit("lot", row.lot);
        visit("host", row.host);
        visit("label_keys", row.label_keys);
        visit("label_values", row.label_values);
        visit("request_label_keys", row.request_label_keys);
        visit("period_ns", row.period_ns);
        visit("origin", row.origin);
        visit("last_day", row.last_day);
    }
};

struct SegmentRow {
    static constexpr std::string_view kTable = "segments";
    uint32_t day = 0;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint64_t recording = 0;
    uint64_t recording_id = 0;
    uint64_t number = 0;
    uint64_t fingerprint = 0;
    uint64_t worth = 0;
    uint64_t attempt = 0;
    std::string file;
    uint8_t opens_file = 0;
    uint64_t chunks = 0;
    uint64_t last_sequence = 0;
    uint8_t clean_end = 0;
    uint32_t highest_weight = 0;
    uint8_t identifying = 0;
    uint64_t taken = 0;
    uint64_t written = 0;
    uint64_t unwound_in_kernel = 0;
    uint64_t unwound_in_recorder = 0;
    std::vector<std::string> lost_reasons;
    std::vector<uint64_t> lost_samples;
    std::vector<std::string> lost_cures;
    std::vector<std::string> other_events;
    std::vector<uint64_t> other_samples;
    std::vector<std::string> note_events;
    std::vector<std::string> note_reasons;
    std::vector<uint64_t> note_samples;
    std::vector<std::string> note_texts;
    std::vector<std::string> damage;
    std::vector<std::string> warnings;
    std::string health;
    std::vector<uint64_t> chunk_steps_ns;
    std::vector<uint64_t> slices;
    std::vector<std::string> slice_events;
    std::vector<uint32_t> slice_hours;
    std::vector<uint64_t> slice_rows;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("day", row.day);
        visit("start_ns", row.start_ns);
        visit("end_ns", row.end_ns);
        visit("recording", row.recording);
        visit("recording_id", row.recording_id);
        visit("number", row.number);
        visit("fingerprint", row.fingerprint);
        visit("worth", row.worth);
        visit("attempt", row.attempt);
        visit("file", row.file);
        visit("opens_file", row.opens_file);
        visit("chunks", row.chunks);
        visit("last_sequence", row.last_sequence);
        visit("clean_end", row.clean_end);
        visit("highest_weight", row.highest_weight);
        visit("identifying", row.identifying);
        visit("taken", row.taken);
        visit("written", row.written);
        visit("unwound_in_kernel", row.unwound_in_kernel);
        visit("unwound_in_recorder", row.unwound_in_recorder);
        visit("lost_reasons", row.lost_reasons);
        visit("lost_samples", row.lost_samples);
        visit("lost_cures", row.lost_cures);
        visit("other_events", row.other_events);
        visit("other_samples", row.other_samples);
        visit("note_events", row.note_events);
        visit("note_reasons", row.note_reasons);
        visit("note_samples", row.note_samples);
        visit("note_texts", row.note_texts);
        visit("damage", row.damage);
        visit("warnings", row.warnings);
        visit("health", row.health);
        visit("chunk_steps_ns", row.chunk_steps_ns);
        visit("slices", row.slices);
        visit("slice_events", row.slice_events);
        visit("slice_hours", row.slice_hours);
        visit("slice_rows", row.slice_rows);
    }
};

struct ThreadRow {
    static constexpr std::string_view kTable = "threads";
    uint32_t day = 0;
    uint64_t recording = 0;
    uint64_t thread = 0;
    uint8_t has_process = 0;
    uint32_t pid = 0;
    uint64_t serial = 0;
    std::string process;
    uint64_t executable = 0;
    std::string cgroup;
    std::string container;
    std::vector<std::string> arguments;
    uint8_t is_kernel_thread = 0;
    std::vector<std::string> runtimes;
    std::vector<std::string> runtime_versions;
    std::vector<uint8_t> runtime_is_supported;
    uint32_t tid = 0;
    std::string thread_name;
    std::vector<std::string> request_keys;
    std::vector<std::string> request_values;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("day", row.day);
        visit("recording", row.recording);
        visit("thread", row.thread);
        visit("has_process", row.has_process);
        visit("pid", row.pid);
        visit("serial", row.serial);
        visit("process", row.process);
        visit("executable", row.executable);
        visit("cgroup", row.cgroup);
        visit("container", row.container);
        visit("arguments", row.arguments);
        visit("is_kernel_thread", row.is_kernel_thread);
        visit("runtimes", row.runtimes);
        visit("runtime_versions", row.runtime_versions);
        visit("runtime_is_supported", row.runtime_is_supported);
        visit("tid", row.tid);
        visit("thread_name", row.thread_name);
        visit("request_keys", row.request_keys);
        visit("request_values", row.request_values);
    }
};

// What a query makes of alike rows of `samples`.
struct Measure {
    uint64_t slice = 0;
    uint64_t thread = 0;
    StackId stack{};
    uint64_t time_ns = 0;
    uint32_t cpu_plus_one = 0;
    uint64_t occurrences = 0;
    uint64_t value1 = 0;
    uint64_t value2 = 0;
    uint64_t heaviest = 0;
    uint8_t queueing = 0;
    uint32_t ordinal = 0;
    uint64_t from_ns = 0;
    uint64_t length_ns = 0;
    uint8_t outcome = 0;
    uint8_t length_class = 0;
    uint64_t waker_thread = 0;
    StackId waker_stack{};
    StackId lock_stack{};

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("slice", row.slice);
        visit("thread", row.thread);
        visit("stack", row.stack);
        visit("time_ns", row.time_ns);
        visit("cpu_plus_one", row.cpu_plus_one);
        visit("occurrences", row.occurrences);
        visit("value1", row.value1);
        visit("value2", row.value2);
        visit("heaviest", row.heaviest);
        visit("queueing", row.queueing);
        visit("ordinal", row.ordinal);
        visit("from_ns", row.from_ns);
        visit("length_ns", row.length_ns);
        visit("outcome", row.outcome);
        visit("length_class", row.length_class);
        visit("waker_thread", row.waker_thread);
        visit("waker_stack", row.waker_stack);
        visit("lock_stack", row.lock_stack);
    }
};

struct SampleRow {
    static constexpr std::string_view kTable = "samples";
    std::string event;
    uint64_t cohort = 0;
    uint32_t hour = 0;
    uint64_t recording = 0;
    uint8_t lot = 0;
    uint64_t kind = 0;
    Measure measure;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("event", row.event);
        visit("cohort", row.cohort);
        visit("hour", row.hour);
        visit("recording", row.recording);
        visit("lot", row.lot);
        visit("kind", row.kind);
        Measure::columns(row.measure, visit);
    }
};

struct RollUpRow {
    static constexpr std::string_view kTable = "roll_ups";
    std::string event;
    uint64_t cohort = 0;
    uint32_t hour = 0;
    uint64_t slice = 0;
    uint64_t row_count = 0;
    std::vector<uint64_t> slices;
    uint32_t listed = 0;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("event", row.event);
        visit("cohort", row.cohort);
        visit("hour", row.hour);
        visit("slice", row.slice);
        visit("row_count", row.row_count);
        visit("slices", row.slices);
        visit("listed", row.listed);
    }
};

struct StackRow {
    static constexpr std::string_view kTable = "stacks";
    StackId stack{};
    std::vector<uint64_t> user_frames;
    std::vector<uint64_t> kernel_frames;
    std::vector<uint64_t> interpreter_frames;
    uint32_t ending = 0;
    uint32_t interpreter_ending = 0;
    uint32_t last_day = 0;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("stack", row.stack);
        visit("user_frames", row.user_frames);
        visit("kernel_frames", row.kernel_frames);
        visit("interpreter_frames", row.interpreter_frames);
        visit("ending", row.ending);
        visit("interpreter_ending", row.interpreter_ending);
        visit("last_day", row.last_day);
    }
};

struct FrameRow {
    static constexpr std::string_view kTable = "frames";
    uint64_t frame = 0;
    uint64_t naming = 0;
    uint64_t module = 0;
    uint64_t address = 0;
    uint32_t flags = 0;
    int32_t function_distance = 0;
    std::vector<std::string> names;
    std::vector<std::string> mangled_names;
    std::vector<std::string> files;
    std::vector<uint32_t> start_lines;
    std::vector<uint32_t> lines;
    uint64_t seen_ns = 0;
    uint32_t last_day = 0;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("frame", row.frame);
        visit("naming", row.naming);
        visit("module", row.module);
        visit("address", row.address);
        visit("flags", row.flags);
        visit("function_distance", row.function_distance);
        visit("names", row.names);
        visit("mangled_names", row.mangled_names);
        visit("files", row.files);
        visit("start_lines", row.start_lines);
        visit("lines", row.lines);
        visit("seen_ns", row.seen_ns);
        visit("last_day", row.last_day);
    }
};

struct ModuleRow {
    static constexpr std::string_view kTable = "modules";
    uint64_t module = 0;
    std::string path;
    std::string build_id;
    std::string encoded;
    uint32_t last_day = 0;

    template <typename Row, typename Visit>
    static void columns(Row& row, Visit visit) {
        visit("module", row.module);
        visit("path", row.path);
        visit("build_id", row.build_id);
        visit("encoded", row.encoded);
        visit("last_day", row.last_day);
    }
};

}  // namespace ereport::fleet
