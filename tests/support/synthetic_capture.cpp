#include "tests/support/synthetic_capture.h"

#include <algorithm>
#include <functional>

#include "format/base/time_units.h"
#include "format/capture/framing.h"
#include "format/capture/module_row.h"
#include "tests/support/shell.h"

namespace test {
namespace {

namespace pb = ecap::pb;

using ecap::kSecond;

int64_t delta(uint64_t& last, uint64_t value) {
    return static_cast<int64_t>(value - std::exchange(last, value));
}

// Calls `define` for a key that is new.
template <typename Key, typename Define>
uint32_t intern(std::map<Key, uint32_t>& table, const Key& key, Define define) {
    const auto [found, is_new] = table.try_emplace(key, table.size() + 1);
    if (is_new) {
        define(found->second);
    }
    return found->second;
}

uint64_t fresh_recording_id() {
    static uint64_t last = 1'000'000;
    return ++last;
}

}  // namespace

SyntheticCapture::SyntheticCapture(uint32_t frequency_hz, uint64_t recording_id)
    : program{.path = "/nonexistent/app", .identity = {"app build"}},
      recording_id_(recording_id != 0 ? recording_id : fresh_recording_id()) {
    origin.set_recorder_version("0.1.0");
    origin.set_start_unix_ns(1'800'000'000 * kSecond);
    origin.set_frequency_hz(frequency_hz);
    origin.set_period_ns(kSecond / frequency_hz);
    origin.set_host_name("box");
    origin.set_target("command app");
    open_chunk(true);
}

void SyntheticCapture::open_chunk(bool starts_segment) {
    const uint64_t sequence = chunks_.size();
    const uint64_t segment = starts_segment ? sequence : chunk().segment();
    if (sequence > 0) {
        *chunk().mutable_books() = books_;
    }
    pb::Chunk& opened = chunks_.emplace_back();
    opened.set_recording_id(recording_id_);
    opened.set_sequence(sequence);
    opened.set_segment(segment);
    opened.set_start_ns(sequence * kSecond);
    opened.set_end_ns((sequence + 1) * kSecond);
    if (starts_segment) {
        tables_ = {};
        *opened.mutable_books_before() = books_;
    }
    columns_ = {};
    pb::FirstIds& first = *opened.mutable_first_ids();
    first.set_module(tables_.modules.size() + 1);
    first.set_process(tables_.processes.size() + 1);
    first.set_thread(tables_.threads.size() + 1);
    first.set_function(tables_.functions.size() + 1);
    first.set_frame(tables_.frames.size() + 1);
    first.set_node(tables_.nodes.size() + 1);
}

SyntheticCapture& SyntheticCapture::next_second() {
    open_chunk(false);
    return *this;
}

SyntheticCapture& SyntheticCapture::next_segment() {
    open_chunk(true);
    return *this;
}

SyntheticCapture& SyntheticCapture::as(Task task) {
    task_ = std::move(task);
    return *this;
}

SyntheticCapture& SyntheticCapture::label(const std::string& key, const std::string& value) {
    pb::Label& added = *origin.add_labels();
    added.set_key(key);
    added.set_value(value);
    return *this;
}

SyntheticCapture& SyntheticCapture::lose(const std::string& reason, uint64_t samples,
                                         const std::string& cure) {
    auto& losses = *books_.mutable_lost();
    const auto found = std::find_if(losses.begin(), losses.end(),
                                    [&](const pb::Loss& loss) { return loss.reason() == reason; });
    pb::Loss& loss = found != losses.end() ? *found : *losses.Add();
    loss.set_reason(reason);
    loss.set_samples(loss.samples() + samples);
    loss.set_cure(cure);
    books_.set_taken(books_.taken() + samples);
    return *this;
}

uint32_t SyntheticCapture::module(const ecap::Module& module) {
    return intern(tables_.modules, module,
                  [&](uint32_t) { ecap::to_proto(module, *chunk().add_modules()); });
}

uint32_t SyntheticCapture::process() {
    return intern(tables_.processes, {task_.pid, task_.serial, task_.comm}, [&](uint32_t) {
        pb::Process& row = *chunk().add_processes();
        row.set_pid(task_.pid);
        row.set_serial(task_.serial);
        row.set_name(task_.comm);
        row.set_executable(module(program));
        row.set_cgroup(task_.cgroup);
        row.set_container_id(task_.container_id);
    });
}

uint32_t SyntheticCapture::thread() {
    const uint32_t owner = process();
    return intern(tables_.threads, task_, [&](uint32_t) {
        pb::Thread& row = *chunk().add_threads();
        row.set_process(owner);
        row.set_tid(task_.tid != 0 ? task_.tid : task_.pid);
        row.set_name(task_.thread.empty() ? task_.comm : task_.thread);
    });
}

uint32_t SyntheticCapture::frame(uint32_t module, uint64_t address, const std::vector<Name>& names,
                                 uint32_t flags) {
    return intern(tables_.frames, {module, address}, [&](uint32_t id) {
        chunk().mutable_frames()->add_module(module);
        chunk().mutable_frames()->add_address_delta(delta(columns_.address, address));
        chunk().mutable_frames()->add_flags(flags);
        name_frame(id, names);
    });
}

void SyntheticCapture::name_frame(uint32_t frame, const std::vector<Name>& names) {
    for (const Name& name : names) {
        const uint32_t function =
            intern(tables_.functions, {name.function, name.file}, [&](uint32_t) {
                pb::Function& row = *chunk().add_functions();
                (name.function.starts_with("_Z") ? *row.mutable_mangled() : *row.mutable_name()) =
                    name.function;
                row.set_file(name.file);
                row.set_start_line(name.file.empty() ? 0 : 1);
            });
        pb::Names& rows = *chunk().mutable_names();
        rows.add_frame_delta(delta(columns_.named_frame, frame));
        rows.add_function(function);
        rows.add_line(name.line);
    }
}

uint32_t SyntheticCapture::node(uint32_t parent, uint32_t frame) {
    return intern(tables_.nodes, {parent, frame}, [&](uint32_t id) {
        chunk().mutable_nodes()->add_parent_distance(parent == 0 ? 0 : id - parent);
        chunk().mutable_nodes()->add_frame_delta(delta(columns_.node_frame, frame));
    });
}

void SyntheticCapture::sample(uint32_t user_stack, uint32_t kernel_stack, uint32_t count,
                              pb::Ending ending) {
    pb::Samples& rows = *chunk().mutable_samples();
    rows.add_count(count);
    rows.add_thread(thread());
    rows.add_user_stack_delta(delta(columns_.user_stack, user_stack));
    rows.add_kernel_stack_delta(delta(columns_.kernel_stack, kernel_stack));
    rows.add_ending(ending);
    rows.add_interpreter_stack_delta(delta(columns_.interpreter_stack, 0));
    rows.add_interpreter_ending(pb::COMPLETE);
    if (cpu_plus_one != 0) {
        rows.mutable_cpu_plus_one()->Resize(rows.count_size() - 1, 0);
        rows.add_cpu_plus_one(cpu_plus_one);
    }
    books_.set_taken(books_.taken() + count);
    books_.set_written(books_.written() + count);
    books_.set_unwound_in_recorder(books_.written());
}

std::pair<uint32_t, uint32_t> SyntheticCapture::stacks(std::string_view stack,
                                                       const ecap::Module& user, uint32_t flag) {
    const ecap::Module kernel{
        .kind = ecap::ModuleKind::kKernel, .path = "[kernel]", .identity = {"kernel build"}};
    uint32_t user_stack = 0;
    uint32_t kernel_stack = 0;
    for (std::string text : split(stack, ';')) {
        const bool in_kernel = text.starts_with("k:");
        text.erase(0, in_kernel ? 2 : 0);
        const bool is_named = !text.starts_with("0x");
        const bool is_flagged = text.ends_with('*');
        std::vector<Name> names;
        for (const std::string& level :
             split(is_named ? text.substr(0, text.find('*')) : "", '>')) {
            const std::vector<std::string> parts = split(level, '@');
            names.insert(names.begin(),
                         {parts[0], in_kernel ? "" : "/src/app.c",
                          parts.size() > 1 ? static_cast<uint32_t>(std::stoul(parts[1])) : 0});
        }
        const uint64_t address =
            is_named ? std::hash<std::string>()(text) >> 24 : std::stoull(text, nullptr, 16);
        uint32_t& leaf = in_kernel ? kernel_stack : user_stack;
        leaf = node(
            leaf, frame(module(in_kernel ? kernel : user), address, names, is_flagged ? flag : 0));
    }
    return {user_stack, kernel_stack};
}

SyntheticCapture& SyntheticCapture::add(std::string_view stack, uint32_t count, pb::Ending ending) {
    const auto [user_stack, kernel_stack] = stacks(stack, program, pb::Frames::INTERPRETER_LOOP);
    sample(user_stack, kernel_stack, count, ending);
    return *this;
}

SyntheticCapture& SyntheticCapture::add_interpreted(std::string_view native,
                                                    std::string_view interpreted,
                                                    pb::Ending native_ending,
                                                    pb::Ending interpreted_ending) {
    const uint32_t stack = stacks(interpreted, {ecap::ModuleKind::kInterpreted, "python"},
                                  pb::Frames::INTERPRETER_ENTRY)
                               .first;
    pb::Samples& rows = *add(native, 1, native_ending).chunk().mutable_samples();
    *rows.mutable_interpreter_stack_delta()->rbegin() += delta(columns_.interpreter_stack, stack);
    *rows.mutable_interpreter_ending()->rbegin() = interpreted_ending;
    return *this;
}

SyntheticCapture& SyntheticCapture::wait(std::string_view stack, uint32_t count,
                                         uint64_t blocked_ns, uint64_t runnable_ns) {
    const auto [user_stack, kernel_stack] = stacks(stack, program, 0);
    origin.set_has_off_cpu(true);
    pb::Samples& rows = *chunk().mutable_waits();
    rows.add_count(count);
    rows.add_thread(thread());
    rows.add_user_stack_delta(delta(columns_.waiting_user_stack, user_stack));
    rows.add_kernel_stack_delta(delta(columns_.waiting_kernel_stack, kernel_stack));
    rows.add_blocked_ns(blocked_ns);
    rows.add_runnable_ns(runnable_ns);
    return *this;
}

void SyntheticCapture::add_estimate(pb::Samples& rows, uint64_t& last_stack, std::string_view stack,
                                    uint32_t blocks, uint64_t bytes) {
    origin.set_alloc_interval_bytes(std::max<uint64_t>(origin.alloc_interval_bytes(), 1024));
    rows.add_count(blocks);
    rows.add_thread(thread());
    rows.add_user_stack_delta(delta(last_stack, stacks(stack, program, 0).first));
    rows.add_bytes(bytes);
    rows.add_samples(1);
}

SyntheticCapture& SyntheticCapture::allocate(std::string_view stack, uint32_t blocks,
                                             uint64_t bytes) {
    add_estimate(*chunk().mutable_allocations(), columns_.allocating_stack, stack, blocks, bytes);
    return *this;
}

SyntheticCapture& SyntheticCapture::hold(std::string_view stack, uint32_t blocks, uint64_t bytes,
                                         uint64_t birth_ns) {
    pb::Samples& rows = *chunk().mutable_holdings();
    add_estimate(rows, columns_.holding_stack, stack, blocks, bytes);
    rows.add_time_ns_delta(delta(columns_.birth_ns, birth_ns));
    chunk().mutable_first_ids()->set_holding(++tables_.holdings + 1 - rows.count_size());
    return *this;
}

SyntheticCapture& SyntheticCapture::release(uint32_t holding, pb::Releases::Cause cause,
                                            uint64_t bytes_left) {
    pb::Releases& rows = *chunk().mutable_releases();
    rows.add_holding_delta(delta(columns_.released, holding));
    rows.add_time_ns_delta(delta(columns_.release_ns, chunk().start_ns() + kSecond / 2));
    rows.add_cause(cause);
    rows.add_bytes_left(bytes_left);
    return *this;
}

SyntheticCapture& SyntheticCapture::note(const std::string& event, const std::string& reason,
                                         uint64_t samples, const std::string& text) {
    pb::EventNote& row = *chunk().add_event_notes();
    row.set_event(event);
    row.set_reason(reason);
    row.set_samples(samples);
    row.set_text(text);
    return *this;
}

SyntheticCapture& SyntheticCapture::reside(uint64_t kib) {
    chunk().mutable_residents()->add_process(process());
    chunk().mutable_residents()->add_kib(kib);
    return *this;
}

SyntheticCapture& SyntheticCapture::use_runtime(const std::string& name) {
    const uint32_t user = process();
    pb::RuntimeUse& row = *chunk().add_runtimes();
    row.set_process(user);
    row.set_name(name);
    row.set_supported(true);
    return *this;
}

Chunks SyntheticCapture::chunks() const {
    Chunks chunks = chunks_;
    for (pb::Chunk& chunk : chunks) {
        if (chunk.segment() == chunk.sequence()) {
            *chunk.mutable_origin() = origin;
        }
    }
    *chunks.back().mutable_books() = books_;
    chunks.back().set_last(true);
    return chunks;
}

std::string SyntheticCapture::bytes() const {
    return encode(chunks());
}

std::string encode(const pb::Chunk& chunk) {
    static ecap::ChunkEncoder encoder;
    pb::Capture capture;
    *capture.add_chunks() = chunk;
    // Without the padding that keeps a writer within the limits, which some tests must pass.
    return encoder.compress(capture.SerializeAsString());
}

std::string encode(const Chunks& chunks) {
    std::string bytes = ecap::file_header();
    for (const pb::Chunk& chunk : chunks) {
        bytes += encode(chunk);
    }
    return bytes;
}

}  // namespace test
