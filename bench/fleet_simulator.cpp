// fleet_simulator FOLDER HOSTS MINUTES START HZ CAPTURE...
// Writes FOLDER/SERVICE/HOST-TIME.ecap for each host and minute from the Unix time START. A service
// is named after its capture, from whose first segment each second draws samples at random.

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "format/base/error.h"
#include "format/capture.pb.h"
#include "format/capture/capture_writer.h"
#include "format/capture/module_row.h"

namespace {

namespace pb = ecap::pb;
using ecap::kSecond;
using ecap::Segment;

constexpr uint32_t kBusyCpus = 2;
constexpr uint64_t kPageBytes = 4096;

struct Service {
    std::string name;
    Segment recorded;
    // A row's index, once for each of its samples.
    std::vector<uint32_t> samples;
};

Service read_service(const std::filesystem::path& path) {
    Service service{path.stem()};
    ecap::Input input = ecap::Input::open(path);
    ecap::read_capture(input, [&](const Segment& segment) {
        if (service.recorded.nodes.empty()) {
            service.recorded = segment;
        }
    });
    const std::vector<Segment::Sample>& rows = service.recorded.series.front().rows;
    for (uint32_t row = 0; row < rows.size(); ++row) {
        service.samples.insert(service.samples.end(), rows[row].count, row);
    }
    return service;
}

struct Host {
    const Service& service;
    // Its programs then have other build-ids.
    bool is_next_version = false;
    uint64_t load_address = 0;
    uint32_t first_pid = 0;
};

int64_t delta(uint64_t& last, uint64_t value) {
    return static_cast<int64_t>(value - std::exchange(last, value));
}

// The ids of the recorded rows in one file.
class Ids {
public:
    explicit Ids(size_t rows) : ids_(rows) {}

    uint32_t next() const { return count_ + 1; }
    // `define` may first give ids to other rows.
    template <typename Define>
    uint32_t of(uint32_t row, Define define) {
        if (row != 0 && ids_[row] == 0) {
            define();
            ids_[row] = ++count_;
        }
        return ids_[row];
    }

private:
    std::vector<uint32_t> ids_;
    uint32_t count_ = 0;
};

// Like the recorder, it gives a file only the rows that its samples need.
class Minute {
public:
    explicit Minute(const Host& host) : host_(host), recorded_(host.service.recorded) {}

    void fill(pb::Chunk& chunk, const std::map<uint32_t, uint32_t>& count_of_row) {
        chunk_ = &chunk;
        last_ = {};
        pb::FirstIds& first = *chunk.mutable_first_ids();
        first.set_module(modules_.next());
        first.set_process(processes_.next());
        first.set_thread(threads_.next());
        first.set_function(functions_.next());
        first.set_frame(frames_.next());
        first.set_node(nodes_.next());
        pb::Samples& samples = *chunk.mutable_samples();
        for (const auto& [index, count] : count_of_row) {
            const Segment::Sample& row = recorded_.series.front().rows[index];
            samples.add_count(count);
            samples.add_thread(thread(row.thread));
            samples.add_user_stack_delta(delta(last_.user, node(row.user_stack)));
            samples.add_kernel_stack_delta(delta(last_.kernel, node(row.kernel_stack)));
            samples.add_interpreter_stack_delta(
                delta(last_.interpreter, node(row.interpreter_stack)));
            samples.add_ending(row.ending);
            samples.add_interpreter_ending(row.interpreter_ending);
            samples.add_cpu_plus_one(row.cpu_plus_one);
        }
    }

private:
    uint32_t module(uint32_t row) {
        return modules_.of(row, [&] {
            ecap::Module module = recorded_.modules[row];
            if (host_.is_next_version && !module.identity.build_id.empty() &&
                std::ranges::count(recorded_.processes, row, &Segment::Process::executable) != 0) {
                module.identity.build_id.front() ^= 1;
            }
            to_proto(module, *chunk_->add_modules());
            if (module.kind == ecap::ModuleKind::kElf) {
                pb::Mapping& mapping = *chunk_->add_mappings();
                mapping.set_process(1);
                mapping.set_module(modules_.next());
                mapping.set_start(host_.load_address + (uint64_t{row} << 28));
                mapping.set_size(uint64_t{1} << 28);
            }
        });
    }

    uint32_t process(uint32_t row) {
        return processes_.of(row, [&] {
            const Segment::Process& from = recorded_.processes[row];
            const uint32_t executable = module(from.executable);
            pb::Process& process = *chunk_->add_processes();
            process.set_pid(host_.first_pid + from.pid);
            process.set_serial(from.serial);
            process.set_name(from.name);
            process.set_executable(executable);
            process.set_cgroup(fmt::format("/system.slice/{}.service", host_.service.name));
        });
    }

    uint32_t thread(uint32_t row) {
        return threads_.of(row, [&] {
            const Segment::Thread& from = recorded_.threads[row];
            const uint32_t owner = process(from.process);
            pb::Thread& thread = *chunk_->add_threads();
            thread.set_process(owner);
            thread.set_tid(host_.first_pid + from.tid);
            thread.set_name(from.name);
        });
    }

    uint32_t function(uint32_t row) {
        return functions_.of(row, [&] {
            const Segment::Function& from = recorded_.functions[row];
            pb::Function& function = *chunk_->add_functions();
            function.set_name(from.name);
            function.set_mangled(from.mangled);
            function.set_file(from.file);
            function.set_start_line(from.start_line);
        });
    }

    uint32_t frame(uint32_t row) {
        return frames_.of(row, [&] {
            const Segment::Frame& from = recorded_.frames[row];
            const ecap::ModuleKind kind = recorded_.modules[from.module].kind;
            // Only these addresses are a process's own.
            const bool moves =
                kind == ecap::ModuleKind::kAnonymous || kind == ecap::ModuleKind::kInterpreted;
            pb::Frames& frames = *chunk_->mutable_frames();
            frames.add_module(module(from.module));
            frames.add_address_delta(
                delta(last_.address, from.address + (moves ? host_.load_address : 0)));
            frames.add_flags(from.flags);
            frames.add_function_distance(from.function_distance);
            for (const Segment::Name& name :
                 std::span(recorded_.names).subspan(from.first_name, from.name_count)) {
                pb::Names& names = *chunk_->mutable_names();
                names.add_frame_delta(delta(last_.named_frame, frames_.next()));
                names.add_function(function(name.function));
                names.add_line(name.line);
            }
        });
    }

    uint32_t node(uint32_t row) {
        return nodes_.of(row, [&] {
            const uint32_t parent = node(recorded_.nodes[row].parent);
            const uint32_t own_frame = frame(recorded_.nodes[row].frame);
            pb::Nodes& nodes = *chunk_->mutable_nodes();
            nodes.add_parent_distance(parent != 0 ? nodes_.next() - parent : 0);
            nodes.add_frame_delta(delta(last_.node_frame, own_frame));
        });
    }

    const Host& host_;
    const Segment& recorded_;
    Ids modules_{recorded_.modules.size()};
    Ids processes_{recorded_.processes.size()};
    Ids threads_{recorded_.threads.size()};
    Ids functions_{recorded_.functions.size()};
    Ids frames_{recorded_.frames.size()};
    Ids nodes_{recorded_.nodes.size()};
    pb::Chunk* chunk_ = nullptr;
    // What each delta column of the chunk has come to.
    struct {
        uint64_t address, named_frame, node_frame, user, kernel, interpreter;
    } last_{};
};

struct Plan {
    std::filesystem::path folder;
    uint32_t minutes = 0;
    uint64_t start_s = 0;
    uint32_t hz = 0;
};

void simulate_host(const Plan& plan, const Service& service, uint32_t number,
                   bool is_next_version) {
    std::mt19937_64 random(plan.start_s + number);
    const Host host{service, is_next_version, (random() >> 30) * kPageBytes,
                    static_cast<uint32_t>(random() % 1'000'000)};
    ecap::Origin origin = service.recorded.origin;
    origin.host_name = fmt::format("{}-{}", service.name, number);
    origin.labels = {{"service", service.name}, {"version", is_next_version ? "42" : "41"}};
    origin.target = "whole machine";
    origin.start_unix_ns = plan.start_s * kSecond + random() % kSecond;
    origin.frequency_hz = plan.hz;
    origin.period_ns = kSecond / plan.hz;
    ecap::CaptureWriter writer(origin, random(), false);
    ecap::RunningTotals totals;
    for (uint64_t minute = 0; minute < plan.minutes; ++minute) {
        std::ofstream file(plan.folder / service.name /
                           fmt::format("{}-{:%Y%m%dT%H%M%S}.{:03}Z.ecap", origin.host_name,
                                       fmt::gmtime(static_cast<time_t>(plan.start_s + 60 * minute)),
                                       origin.start_unix_ns % kSecond / ecap::kMillisecond));
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file << ecap::file_header();
        Minute tables(host);
        for (uint64_t second = 1; second <= 60; ++second) {
            std::map<uint32_t, uint32_t> count_of_row;
            for (uint32_t sample = 0; sample < kBusyCpus * plan.hz; ++sample) {
                ++count_of_row[service.samples[random() % service.samples.size()]];
                totals.unwound_in_kernel = ++totals.taken;
            }
            tables.fill(writer.begin(), count_of_row);
            file << writer
                        .finish((60 * minute + second) * kSecond,
                                second == 60 ? ecap::Boundary::kFile : ecap::Boundary::kChunk,
                                totals, {}, [] { return ecap::RecorderCost(); })
                        .bytes;
        }
        file.close();
    }
}

void simulate(const std::vector<std::string>& words) {
    const auto number_at = [&](size_t index) -> uint32_t { return std::stoul(words.at(index)); };
    const Plan plan{words.at(0), number_at(2), number_at(3), number_at(4)};
    const std::span captures = std::span(words).subspan(5);
    for (uint32_t first = 0; first < captures.size(); ++first) {
        const Service service = read_service(captures[first]);
        std::filesystem::create_directories(plan.folder / service.name);
        for (uint32_t host = first; host < number_at(1); host += captures.size()) {
            simulate_host(plan, service, host, host / captures.size() % 2 != 0);
        }
    }
}

}  // namespace

int main(int count, char** words) {
    try {
        simulate({words + 1, words + count});
    } catch (const std::exception& error) {
        ecap::print_message("fleet_simulator", error.what());
        return 1;
    }
}
