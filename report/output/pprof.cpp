#include "report/output/pprof.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "format/base/text.h"
#include "report/output/gzip.h"
#include "report/output/pprof.pb.h"
#include "report/profile/ages.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

// Protobuf messages that follow each other read as one. So samples, whose stacks are spelled out,
// leave one by one, and the tables that they use come last.
class PprofWriter {
public:
    PprofWriter(const Profile& profile, OutputFile& output)
        : profile_(profile),
          gzip_([&output](std::string_view bytes) { output.write(bytes); }),
          mapping_ids_(profile.modules.size()),
          function_ids_(profile.functions.size()),
          location_ids_(profile.frames.size()),
          has_many_hosts_(std::ranges::any_of(profile.sources, [&](const Source& source) {
              return source.host != 0 && source.host != profile.sources.back().host;
          })) {}

    void write(const EventType& opens_on) {
        write_heading(opens_on);
        add_main_mapping();
        choose_label_keys();
        write_samples();
        add_comments();
        for (TextId id = 0; id < strings_.size(); ++id) {
            tables_.add_strings(strings_[id]);
        }
        gzip_.write(tables_.SerializeAsString());
        gzip_.finish();
    }

private:
    int64_t text(TextId id) { return strings_.intern(profile_.texts[id]); }

    void set_measure(pprof::Measure& measure, std::string_view type, std::string_view unit) {
        measure.set_type(strings_.intern(type));
        measure.set_unit(strings_.intern(unit));
    }

    void write_heading(const EventType& opens_on) {
        pprof::Profile heading;
        for (const EventType* type : profile_.recorded_events()) {
            const EventReport& report = type->report;
            set_measure(*heading.add_sample_types(),
                        report.count_key.empty() ? report.plural() : std::string(report.count_key),
                        "count");
            set_measure(*heading.add_sample_types(), report.amount_key, report.unit.name);
            for (const erecord::EventValue& value : report.used_values().subspan(1)) {
                set_measure(*heading.add_sample_types(), value.key, report.unit.name);
            }
        }
        // As in a heap profile, where the capture has no timer.
        const bool is_by_bytes = profile_.event->report.is_estimated();
        const ecap::Origin::Counter* counter =
            profile_.first_capture().origin.find_counter(profile_.event->name);
        const EventReport& periodic =
            is_by_bytes || counter ? profile_.event->report : kDefaultEvent.report;
        set_measure(*heading.mutable_period_type(), is_by_bytes ? "space" : periodic.amount_key,
                    periodic.unit.name);
        heading.set_default_sample_type(strings_.intern(opens_on.report.amount_key));
        heading.set_period(is_by_bytes ? profile_.first_capture().origin.interval_bytes
                           : counter   ? std::max<uint64_t>(counter->period, 1)
                                       : profile_.coverage.shortest_period_ns);
        heading.set_start_unix_ns(profile_.coverage.start_unix_ns + profile_.coverage.from_ns);
        heading.set_duration_ns(profile_.coverage.duration_ns);
        gzip_.write(heading.SerializeAsString());
    }

    // pprof takes the first mapping for the main binary.
    void add_main_mapping() {
        const auto main = std::max_element(profile_.modules.begin() + 1, profile_.modules.end(),
                                           [](const MergedModule& a, const MergedModule& b) {
                                               return a.samples_as_main < b.samples_as_main;
                                           });
        if (main != profile_.modules.end() && main->samples_as_main > 0) {
            mapping_of(main - profile_.modules.begin());
        }
    }

    // Addresses are as linked, so a mapping is the module's code where its linker put it.
    pprof::Mapping& mapping_of(uint32_t module_id) {
        uint32_t& id = mapping_ids_[module_id];
        if (id == 0) {
            const MergedModule& module = profile_.modules[module_id];
            pprof::Mapping& mapping = *tables_.add_mappings();
            mapping.set_id(id = tables_.mappings_size());
            mapping.set_path(text(module.path));
            mapping.set_build_id(strings_.intern(ecap::to_hex(module.recorded.identity.build_id)));
            mapping.set_has_functions(module.has_names());
            const std::vector<ecap::LoadSegment>& segments = module.recorded.segments;
            if (!segments.empty()) {
                const auto [first, last] =
                    std::ranges::minmax(segments, {}, &ecap::LoadSegment::address);
                mapping.set_start(ecap::raw(first.address));
                mapping.set_file_offset(ecap::raw(first.offset));
                mapping.set_end(ecap::raw(last.address) + last.size);
            }
        }
        return *tables_.mutable_mappings(id - 1);
    }

    uint32_t function_id(uint32_t row) {
        uint32_t& id = function_ids_[row];
        if (id == 0) {
            const Function& function = profile_.functions[row];
            pprof::Function& added = *tables_.add_functions();
            added.set_id(id = tables_.functions_size());
            added.set_name(text(function.name));
            // pprof takes a name that equals its mangled name and has one of these for C++, and
            // cuts out what is in brackets: all of `<module>`.
            const bool would_be_cut =
                function.mangled == function.name &&
                profile_.texts[function.name].find_first_of("<>[]:") != std::string::npos;
            added.set_mangled(would_be_cut ? 0 : text(function.mangled));
            added.set_file(text(function.file));
            added.set_start_line(function.start_line);
        }
        return id;
    }

    uint32_t location_id(uint32_t innermost) {
        uint32_t& id = location_ids_[innermost];
        if (id != 0) {
            return id;
        }
        pprof::Location& location = *tables_.add_locations();
        location.set_id(id = tables_.locations_size());
        location.set_address(profile_.frames[innermost].address);
        for (uint32_t row = innermost; row != 0; row = profile_.frames[row].inlined_into) {
            pprof::Line& line = *location.add_lines();
            line.set_function(function_id(profile_.frames[row].function));
            line.set_line(profile_.frames[row].line);
        }
        if (const Function& function = profile_.function_of(innermost); function.module != 0) {
            pprof::Mapping& mapping = mapping_of(function.module);
            location.set_mapping(mapping.id());
            mapping.set_end(std::max(mapping.end(), location.address() + 1));
            mapping.set_has_filenames(mapping.has_filenames() || function.file != 0);
            mapping.set_has_line_numbers(mapping.has_line_numbers() ||
                                         location.lines(0).line() != 0);
            mapping.set_has_inline_frames(mapping.has_inline_frames() || location.lines_size() > 1);
        }
        return id;
    }

    struct OwnLabel {
        std::string_view key;
        TextId text = 0;
        uint32_t number = 0;
        // As text, since pprof takes the number 0 for no label.
        uint32_t cpu_plus_one = 0;
        uint32_t age_class = 0;
        std::string_view word;

        bool is_set() const {
            return text != 0 || number != 0 || cpu_plus_one != 0 || age_class != 0 || !word.empty();
        }
    };

    std::array<OwnLabel, 13> own_labels(const Thread& thread) const {
        const MergedProcess& process = profile_.processes[thread.process];
        return {{{"host", has_many_hosts_ ? profile_.sources[process.source].host : 0},
                 {"pid", 0, process.pid},
                 {"comm", process.name},
                 {"cgroup", process.cgroup},
                 {"container_id", process.container_id},
                 {"tid", 0, thread.tid},
                 {"thread", thread.name},
                 // Only --by command, as arguments may hold secrets.
                 {"command", process.pid == 0 ? process.command_line : 0},
                 {"cpu", 0, 0, thread.cpu_plus_one},
                 {"age", 0, 0, 0, age_class_of(thread)},
                 {.key = "cause", .word = to_string(thread.cause)},
                 {.key = "idle",
                  .word = thread.cause == Cause::kNone ? ""
                          : thread.is_idle             ? "yes"
                                                       : "no"},
                 {"lock", thread.lock}}};
    }

    // pprof adds a sample up once for each value of a key, so a user's key gives way to one in use.
    void choose_label_keys() {
        // With this one, pprof takes a sample for the base of a comparison.
        std::set<std::string_view> reserved{"pprof::base"};
        for (uint32_t id = 1; id < profile_.threads.size(); ++id) {
            for (const OwnLabel& label : own_labels(profile_.threads[id])) {
                if (label.is_set()) {
                    reserved.insert(label.key);
                }
            }
        }
        for (uint32_t id = 0; id < profile_.sources.size(); ++id) {
            for (const Source::Label& label : profile_.sources[id].labels) {
                label_keys_.emplace(profile_.texts[label.key], profile_.texts[label.key]);
            }
        }
        for (const std::vector<Source::Label>& labels : profile_.request_labels) {
            for (const Source::Label& label : labels) {
                label_keys_.emplace(profile_.texts[label.key], profile_.texts[label.key]);
            }
        }
        for (auto& [key, written] : label_keys_) {
            while (reserved.contains(key) && label_keys_.contains(written)) {
                written.insert(0, "label:");
            }
        }
    }

    void add_labels(pprof::Sample& sample, const Thread& thread) {
        const auto add = [&](std::string_view key) -> pprof::Label& {
            pprof::Label& label = *sample.add_labels();
            label.set_key(strings_.intern(key));
            return label;
        };
        const Source& source = profile_.sources[profile_.processes[thread.process].source];
        const std::vector<Source::Label>& of_request = profile_.request_labels[thread.labels];
        for (const auto* labels : {&source.labels, &of_request}) {
            for (const Source::Label& label : *labels) {
                const bool gives_way =
                    labels != &of_request &&
                    std::ranges::count(of_request, label.key, &Source::Label::key) != 0;
                if (label.value != 0 && !gives_way) {
                    add(label_keys_.at(profile_.texts[label.key])).set_text(text(label.value));
                }
            }
        }
        for (const OwnLabel& own : own_labels(thread)) {
            if (own.text != 0) {
                add(own.key).set_text(text(own.text));
            } else if (own.cpu_plus_one != 0) {
                add(own.key).set_text(strings_.intern(std::to_string(own.cpu_plus_one - 1)));
            } else if (own.age_class != 0) {
                add(own.key).set_text(strings_.intern(name_of_age_class(own.age_class)));
            } else if (!own.word.empty()) {
                add(own.key).set_text(strings_.intern(own.word));
            } else if (own.number != 0) {
                pprof::Label& label = add(own.key);
                label.set_number(own.number);
                label.set_unit(strings_.intern("id"));
            }
        }
    }

    void write_samples() {
        // In the order of the sample types.
        std::map<std::pair<uint32_t, uint32_t>, std::vector<uint64_t>> rows;
        size_t type_count = 0;
        for (const EventType* type : profile_.recorded_events()) {
            const size_t value_count = type->report.used_values().size();
            for (const Sample& row : profile_.rows_of(*type)) {
                std::vector<uint64_t>& all = rows[{row.thread, row.stack}];
                // An event has one for its count, one for its amount, and one for each value but
                // the first.
                all.resize(type_count + 1 + value_count);
                const auto sums = std::span(all).subspan(type_count);
                sums[0] += row.weight.count;
                sums[1] += row.weight.amount;
                for (size_t index = 1; index < value_count; ++index) {
                    sums[1 + index] += row.weight.value(type->report, index);
                }
            }
            type_count += 1 + value_count;
        }
        pprof::Profile message;
        pprof::Sample& sample = *message.add_samples();
        for (const auto& [key, values] : rows) {
            sample.Clear();
            bool is_innermost = true;
            for (uint32_t node = key.second; node != 0; node = profile_.nodes[node].parent) {
                const uint32_t frame = profile_.nodes[node].frame;
                if (is_innermost) {
                    sample.add_locations(location_id(frame));
                }
                is_innermost = profile_.frames[frame].inlined_into == 0;
            }
            sample.mutable_values()->Add(values.begin(), values.end());
            sample.mutable_values()->Resize(static_cast<int>(type_count), 0);
            add_labels(sample, profile_.threads[key.first]);
            gzip_.write(message.SerializeAsString());
        }
    }

    void add_comments() {
        const auto comment = [&](const std::string& line) {
            tables_.add_comments(strings_.intern(line));
        };
        const StackCounts stacks = count_stacks(profile_);
        comment(describe_origin(profile_));
        for (const EventType* type : profile_.recorded_events()) {
            if (type->counts_as_samples || type->report.is_estimated() || is_counter(*type)) {
                comment(fmt::format(
                    "{}: {}",
                    is_default(*type) ? "samples" : fmt::format("samples of {}", type->name),
                    describe_books(profile_, *type)));
            }
        }
        for (const Warning& warning : warnings_about_events(profile_)) {
            comment(warning.message);
        }
        comment(fmt::format("stacks: {} complete, {} truncated, {} incomplete", stacks.complete,
                            stacks.truncated, stacks.incomplete));
        if (has_damage(profile_)) {
            comment("a capture is damaged or did not end cleanly");
        }
        for (const auto& [module, totals, unnamed] : sampled_modules(profile_)) {
            if (!module->has_names()) {
                comment(fmt::format("{}, which holds {}",
                                    describe_lack(module->symbols, profile_.texts[module->path]),
                                    count_of(totals.self.count, "sample")));
            }
        }
    }

    const Profile& profile_;
    GzipWriter gzip_;
    pprof::Profile tables_;
    Texts strings_;
    // pprof's id for each of ours; 0 until it is used.
    std::vector<uint32_t> mapping_ids_;
    std::vector<uint32_t> function_ids_;
    std::vector<uint32_t> location_ids_;
    bool has_many_hosts_;
    // How each of the user's keys is written.
    std::map<std::string_view, std::string> label_keys_;
};

}  // namespace

void write_pprof(const Profile& profile, const EventType& opens_on, OutputFile& output) {
    check_spelled_size(profile, [](uint32_t) { return sizeof(uint64_t); });
    PprofWriter(profile, output).write(opens_on);
}

}  // namespace ereport
