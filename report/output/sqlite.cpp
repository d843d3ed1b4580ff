#include "report/output/sqlite.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/output/database.h"
#include "report/output/sqlite_events.h"
#include "report/profile/overview.h"
#include "report/profile/raw_profile.h"
#include "report/profile/totals.h"

namespace ereport {
namespace {

constexpr std::string_view kSchema =
#include "report/output/schema.sql.inc"
    ;
constexpr std::string_view kIndexes =
#include "report/output/indexes.sql.inc"
    ;

uint32_t as_number(bool flag) {
    return flag ? 1 : 0;
}

// Ids in the database are the profile's own, so those of rows that no sample uses are missing.
class SqliteWriter {
public:
    SqliteWriter(const Profile& profile, const std::string& path, const std::string& name)
        : profile_(profile),
          texts_(profile.texts),
          database_(path, name),
          functions_(profile, {}) {}

    void write() {
        database_.execute("BEGIN");
        database_.execute(kSchema);
        write_captures();
        write_sources();
        write_tasks();
        write_modules();
        write_functions();
        write_calls();
        write_lines();
        write_stacks();
        write_events(profile_, threads_, database_);
        database_.execute(kIndexes);
        database_.execute("COMMIT");
    }

private:
    void write_captures() {
        using ecap::printable;
        auto captures = database_.insert_into("captures", 14);
        auto losses = database_.insert_into("losses", 3);
        auto event_losses = database_.insert_into("event_losses", 5);
        uint32_t id = 0;
        for (const ecap::CaptureSummary& capture : profile_.captures) {
            const ecap::Origin& origin = capture.origin;
            captures({++id, printable(capture.name), printable(origin.host_name),
                      printable(origin.target), printable(origin.kernel_release),
                      printable(origin.cpu_model), origin.start_unix_ns + capture.start_ns,
                      capture.end_ns - capture.start_ns, origin.frequency_hz,
                      capture.sample_totals.taken, capture.sample_totals.samples,
                      capture.sample_totals.total_lost(), as_number(capture.clean_end),
                      as_number(capture.intact())});
            for (const auto& [reason, lost] : capture.sample_totals.lost) {
                losses({id, printable(reason), lost.samples});
            }
            for (const auto& [name, books] : capture.event_books) {
                for (const auto& [reason, lost] : books.lost) {
                    event_losses({id, printable(name), printable(reason), lost.samples,
                                  printable(lost.cure)});
                }
            }
        }
    }

    void write_sources() {
        auto sources = database_.insert_into("sources", 2);
        auto labels = database_.insert_into("labels", 3);
        for (uint32_t id = 1; id < profile_.sources.size(); ++id) {
            sources({id, texts_[profile_.sources[id].host]});
            for (const Source::Label& label : profile_.sources[id].labels) {
                labels({id, texts_[label.key], texts_[label.value]});
            }
        }
        auto of_requests = database_.insert_into("request_labels", 3);
        for (uint32_t id = 1; id < profile_.request_labels.size(); ++id) {
            for (const Source::Label& label : profile_.request_labels[id]) {
                of_requests({id, texts_[label.key], texts_[label.value]});
            }
        }
    }

    void write_tasks() {
        auto processes = database_.insert_into("processes", 9);
        for (uint32_t id = 1; id < profile_.processes.size(); ++id) {
            const MergedProcess& process = profile_.processes[id];
            processes({id, process.source, process.pid, texts_[process.name],
                       texts_[profile_.modules[process.executable].path],
                       texts_[process.command_line], texts_[process.cgroup],
                       texts_[process.container_id], process.is_kernel_thread});
        }
        auto residents = database_.insert_into("resident_rows", 4);
        for (const auto& [process, sizes] : profile_.residents) {
            for (const ResidentSizes::Span& span : sizes.spans) {
                residents({process, span.from_ns, span.until_ns, span.bytes});
            }
        }
        auto threads = database_.insert_into("threads", 4);
        for (uint32_t id = 1; id < profile_.threads.size(); ++id) {
            const Thread thread = profile_.threads[id].itself();
            const uint32_t fresh = threads_.size();
            if (threads_.intern(thread) == fresh) {
                threads({fresh, thread.process, thread.tid, texts_[thread.name]});
            }
        }
    }

    void write_modules() {
        auto modules = database_.insert_into("modules", 7);
        for (const auto& [module, totals, unnamed] : sampled_modules(profile_)) {
            modules({static_cast<uint32_t>(module - profile_.modules.data()), texts_[module->name],
                     texts_[module->path], ecap::to_hex(module->recorded.identity.build_id),
                     to_string(module->symbols), totals.self.count, totals.total.count});
        }
    }

    void write_functions() {
        auto functions = database_.insert_into("functions", 8);
        const std::vector<SelfAndTotal> totals = sum_by_group(profile_, functions_);
        const std::vector<bool> used = used_nodes(profile_);
        std::vector<bool> is_on_a_stack(functions_.size());
        for (uint32_t node = 1; node < used.size(); ++node) {
            is_on_a_stack[function_at(node)] = is_on_a_stack[function_at(node)] || used[node];
        }
        for (uint32_t id = 1; id < functions_.size(); ++id) {
            const Group& function = functions_[id];
            const auto& [self, total] = totals[id];
            if (is_on_a_stack[id]) {
                functions({id, texts_[function.name], or_null(function.module),
                           texts_[function.file], self.count, total.count, self.amount,
                           total.amount});
            }
        }
    }

    uint32_t function_at(uint32_t node) const {
        return functions_.members()[profile_.nodes[node].frame];
    }

    void write_calls() {
        Table<Node> calls;  // from the function `parent` to the function `frame`
        std::vector<uint32_t> call_of_node(profile_.nodes.size());
        for (uint32_t id = 1; id < profile_.nodes.size(); ++id) {
            if (const uint32_t parent = profile_.nodes[id].parent) {
                call_of_node[id] = calls.intern({function_at(parent), function_at(id)});
            }
        }
        auto insert = database_.insert_into("calls", 4);
        const std::vector<SelfAndTotal> totals = sum_by_key(profile_, call_of_node, calls.size());
        for (uint32_t id = 1; id < calls.size(); ++id) {
            if (const Weight& total = totals[id].total; total.count > 0) {
                insert({calls[id].parent, calls[id].frame, total.count, total.amount});
            }
        }
    }

    void write_lines() {
        const Groups lines(profile_, {Grouping::By::kLine});
        std::vector<uint32_t> function_of_line(lines.size());
        for (uint32_t frame = 0; frame < profile_.frames.size(); ++frame) {
            function_of_line[lines.members()[frame]] = functions_.members()[frame];
        }
        auto insert = database_.insert_into("lines", 7);
        const std::vector<SelfAndTotal> totals = sum_by_group(profile_, lines);
        for (uint32_t id = 1; id < lines.size(); ++id) {
            const auto& [self, total] = totals[id];
            if (total.count > 0) {
                insert({function_of_line[id], texts_[lines[id].file], or_null(lines[id].number),
                        self.count, total.count, self.amount, total.amount});
            }
        }
    }

    void write_stacks() {
        std::vector<bool> is_sampled(profile_.nodes.size());
        profile_.for_each_stack([&](uint32_t stack, uint32_t) { is_sampled[stack] = true; });
        std::vector<bool> frame_is_used(profile_.frames.size());
        auto entries = database_.insert_into("stack_entries", 3);
        for (uint32_t stack = 1; stack < profile_.nodes.size(); ++stack) {
            uint32_t depth = 0;
            for (uint32_t node = stack; node != 0 && is_sampled[stack];
                 node = profile_.nodes[node].parent) {
                entries({stack, depth++, profile_.nodes[node].frame});
                frame_is_used[profile_.nodes[node].frame] = true;
            }
        }
        auto frames = database_.insert_into("frames", 7);
        uint64_t text_bytes = 0;
        for (uint32_t id = 1; id < profile_.frames.size(); ++id) {
            const NamedFrame& frame = profile_.frames[id];
            const Function& function = profile_.function_of(id);
            if (frame_is_used[id]) {
                text_bytes += texts_[function.mangled].size() + texts_[function.file].size();
                check_repeated_text(text_bytes, profile_.input_bytes);
                frames({id, functions_.members()[id], texts_[function.mangled],
                        texts_[function.file], or_null(frame.line), or_null(frame.address),
                        to_string(frame.kind)});
            }
        }
    }

    const Profile& profile_;
    const Texts& texts_;
    Database database_;
    Groups functions_;
    // Each once, whatever its rows differ in.
    Table<Thread> threads_;
};

void copy_into(const TemporaryFile& file, OutputFile& output) {
    std::array<char, 65536> block;
    while (const ssize_t size = TEMP_FAILURE_RETRY(::read(file.fd(), block.data(), block.size()))) {
        if (size < 0) {
            throw ecap::system_error("cannot read " + file.path(), errno);
        }
        output.write({block.data(), static_cast<size_t>(size)});
    }
}

}  // namespace

void write_sqlite(const Profile& profile, OutputFile& output) {
    constexpr size_t kBytesPerEntry = 32;
    check_spelled_size(profile, [](uint32_t) { return kBytesPerEntry; });
    if (const TemporaryFile* file = output.temporary()) {
        SqliteWriter(profile, file->path(), output.name()).write();
        return;
    }
    // SQLite has to seek, so a pipe gets a copy.
    const std::string folder = std::filesystem::temp_directory_path();
    const TemporaryFile file(folder, "a scratch file in " + folder);
    SqliteWriter(profile, file.path(), file.path()).write();
    copy_into(file, output);
}

}  // namespace ereport
