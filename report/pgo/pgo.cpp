#include "report/pgo/pgo.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "format/base/error.h"
#include "format/base/units.h"
#include "report/pgo/estimate.h"

namespace ereport {
namespace {

// With so many, a block that takes a thousandth of the time can expect ten.
constexpr double kFewSamples = 10'000;
constexpr double kNotableShare = 0.05;

std::string format_samples(double samples) {
    return ecap::format_count(std::llround(samples));
}

std::string rebuild_hint() {
    return fmt::format("build it with clang {}, and record again", kProfilingFlags);
}

bool follows_execution(const EventType& event) {
    constexpr std::string_view kCounters[] = {"cycles", "instructions"};
    return event.report.is_periodic() || std::ranges::count(kCounters, event.name) > 0;
}

std::vector<Warning> warnings_about(const Estimate& estimate, const AddressSamples& samples,
                                    const ProfiledBinary& binary, const EventType& event) {
    std::vector<Warning> warnings;
    if (!binary.may_be_from_llvm()) {
        warnings.push_back({binary.name() + " was built by gcc, whose blocks and inlined calls are "
                                            "not clang's; the profile has only whole lines",
                            rebuild_hint()});
    } else if (!estimate.has_discriminators) {
        warnings.push_back({fmt::format("the sampled code of {} has no discriminators, so all "
                                        "branches and calls of a line share one count",
                                        binary.name()),
                            rebuild_hint()});
    }
    if (const double left_out = samples.total - estimate.samples;
        left_out > samples.total * kNotableShare) {
        warnings.push_back(
            {fmt::format("left out {} of the {} samples in {}, whose code has no debug information",
                         format_samples(left_out), format_samples(samples.total), binary.name()),
             fmt::format("build all of it with {}", kProfilingFlags)});
    }
    if (!follows_execution(event)) {
        warnings.push_back(
            {fmt::format("clang will take the counts of {} for how often code runs", event.name),
             fmt::format("to optimize for speed, use -e {}", kDefaultEvent.name)});
    }
    if (estimate.samples < kFewSamples) {
        warnings.push_back(
            {fmt::format("the profile rests on only {} samples, and clang takes code without any "
                         "for cold",
                         format_samples(estimate.samples)),
             fmt::format("for {} or more, record longer, raise erecord -F, or give more captures",
                         format_samples(kFewSamples))});
    }
    return warnings;
}

}  // namespace

std::unique_ptr<ElfFile> open_binary(const std::string& path) {
    constexpr const char* kHint = "--binary names the program or shared library that was recorded";
    if (::access(path.c_str(), R_OK) != 0) {
        throw ecap::system_error("cannot read " + path, errno, kHint);
    }
    std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (!file) {
        throw ecap::Error(path + " is not a linked little-endian ELF file", kHint);
    }
    if (const std::string damage = file->damage(); !damage.empty()) {
        throw ecap::Error(fmt::format("{} is damaged: {}", path, damage), "get a whole copy of it");
    }
    return file;
}

CompilerProfile make_compiler_profile(const Profile& profile, std::unique_ptr<ElfFile> file,
                                      const SymbolOptions& options) {
    ProfiledBinary binary(std::move(file), profile, options);
    const AddressSamples samples = collect_address_samples(profile, binary.modules());
    if (samples.total == 0) {
        throw ecap::Error(fmt::format("no sample of {} ended in the code of {}",
                                      profile.event->name, binary.name()),
                          "`ereport top --by module`, with the same filters, shows where they did");
    }
    const Estimate estimate = estimate_counts(samples, binary);
    binary.check_debug_files();
    if (estimate.samples == 0) {
        throw ecap::Error(
            fmt::format(
                "the debug information of {} does not say where its sampled functions start",
                binary.name()),
            rebuild_hint());
    }
    return {format_sample_profile(estimate.profile),
            warnings_about(estimate, samples, binary, *profile.event)};
}

}  // namespace ereport
