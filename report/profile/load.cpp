#include "report/profile/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "format/units.h"
#include "report/profile/merger.h"
#include "report/profile/naming.h"
#include "report/profile/stacks.h"

namespace ereport {
namespace {

void merge_equal_samples(std::vector<Sample>& samples) {
    const auto key = [](const Sample& sample) {
        return std::tie(sample.time_ns, sample.thread, sample.stack, sample.ending);
    };
    merge_equal(samples, key, [](Sample& kept, const Sample& other) {
        kept.weight += other.weight;
        kept.runnable_ns += other.runnable_ns;
    });
}

}  // namespace

ProfileLoader::ProfileLoader(const LoadOptions& options)
    : options_(options), merger_(std::make_unique<Merger>(options, profile_, raw_)) {}

ProfileLoader::~ProfileLoader() = default;

void ProfileLoader::add(ecap::Input input) {
    const uint64_t earlier_bytes = profile_.input_bytes;
    const auto on_segment = [&](const ecap::Segment& segment) {
        profile_.input_bytes = earlier_bytes + input.stored_bytes();
        options_.on_progress(fmt::format("reading capture {} ({} so far)",
                                         profile_.captures.size() + 1,
                                         ecap::format_size(profile_.input_bytes)));
        merger_->add(segment);
    };
    for (ecap::CaptureSummary& capture : ecap::read_capture(input, on_segment)) {
        profile_.accounts.add(capture.accounts);
        profile_.captures.push_back(std::move(capture));
    }
    profile_.input_bytes = earlier_bytes + input.stored_bytes();
}

Profile ProfileLoader::finish() && {
    merger_.reset();
    find_start();
    apply_time_filter();
    options_.on_progress(
        fmt::format("naming {} addresses", ecap::format_count(raw_.frames.size() - 1)));
    std::vector<uint32_t> frames =
        name_frames(raw_, options_.symbols, options_.with_inlined, profile_);
    options_.on_progress("building stacks");
    add_samples(std::move(frames));
    raw_ = {};
    filter_by_function(options_.filter, profile_);
    merge_equal_samples(profile_.samples);
    merge_equal_samples(profile_.waits);
    if (options_.clock == Clock::kOffCpu) {
        profile_.samples.swap(profile_.waits);
        profile_.weighs_waits = true;
    }
    for (const Sample& sample : profile_.samples) {
        profile_.total += sample.weight;
    }
    return std::move(profile_);
}

void ProfileLoader::find_start() {
    // A capture that lost its origin has no date, so it counts only when all are like that.
    const auto start = [](const ecap::CaptureSummary& capture) {
        return std::pair(!capture.origin.known, capture.origin.start_unix_ns + capture.start_ns);
    };
    if (!profile_.captures.empty()) {
        profile_.start_unix_ns =
            start(*std::ranges::min_element(profile_.captures, {}, start)).second;
    }
}

uint64_t ProfileLoader::time_of(const RawSample& sample) const {
    return sample.unix_ns - std::min(sample.unix_ns, profile_.start_unix_ns);
}

void ProfileLoader::apply_time_filter() {
    for (uint32_t id = 0; id < raw_.samples.size(); ++id) {
        if (!options_.filter.keeps_time(time_of(raw_.samples[id]))) {
            raw_.weight_of_sample[id] = {};
        }
    }
}

void ProfileLoader::add_samples(std::vector<uint32_t> frames) {
    StackBuilder stacks(raw_, std::move(frames), profile_);
    for (uint32_t id = 0; id < raw_.samples.size(); ++id) {
        const RawSample& sample = raw_.samples[id];
        if (const RawWeight& weight = raw_.weight_of_sample[id]; !weight.empty()) {
            std::vector<Sample>& rows = sample.is_wait != 0 ? profile_.waits : profile_.samples;
            rows.push_back({.time_ns = options_.detail.time ? time_of(sample) : 0,
                            .thread = sample.thread,
                            .stack = stacks.build(sample, options_.detail.process_root),
                            .ending = worse_ending(sample),
                            .weight = {weight.samples, weight.ns},
                            .runnable_ns = weight.runnable_ns});
        }
    }
}

Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options) {
    ProfileLoader loader(options);
    for (const std::string& path : paths) {
        loader.add(ecap::Input::open(path));
    }
    return std::move(loader).finish();
}

}  // namespace ereport
