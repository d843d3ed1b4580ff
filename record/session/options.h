#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/output/destination.h"
#include "record/source/sampling_settings.h"
#include "record/stack/rule_uploader.h"
#include "record/system/name_pattern.h"

namespace erecord {

inline constexpr int kExitFailure = 125;
inline constexpr int kExitCannotRun = 126;
inline constexpr int kExitNotFound = 127;

inline constexpr uint32_t kHighestDepth = 16'384;

enum class BackendChoice { kAuto, kBpf, kPerf };

struct Options {
    // With another target, the command only sets how long to record.
    std::vector<std::string> command;
    std::vector<uint32_t> pids;
    // Every target but -p has its running descendants anyway.
    bool children = false;
    std::optional<NamePattern> name;
    std::string cgroup;
    std::string unit;
    std::string container;
    bool whole_machine = false;
    bool check = false;

    SamplingSettings sampling;
    BackendChoice backend = BackendChoice::kAuto;
    UnwindMode unwind = UnwindMode::kAuto;
    std::optional<uint64_t> duration_ns;
    std::string user;
    // Empty means every online CPU.
    std::vector<int> cpus;

    OutputSettings output;
    std::vector<std::pair<std::string, std::string>> labels;
    bool keeps_arguments = false;
    bool embeds_symbols = false;
    bool quiet = false;

    // The flag of something that only BPF can record, or empty.
    std::string flag_needing_bpf() const;
    // Of those that were given and name a target.
    std::vector<std::string_view> target_flags() const;
    bool records_command() const { return target_flags().empty(); }
};

const char* to_string(UnwindMode mode);

// Empty after --help, --version or -e list, which it prints. Throws Error for wrong usage.
std::optional<Options> parse_command_line(int argc, char** argv);

}  // namespace erecord
