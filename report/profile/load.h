#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/input.h"
#include "report/profile/filter.h"
#include "report/profile/profile.h"
#include "report/profile/raw_profile.h"

namespace ereport {

class Merger;

struct LoadOptions {
    SymbolOptions symbols;
    Filter filter;
    Detail detail;
    bool with_inlined = true;
    // Told what is going on, often.
    std::function<void(std::string_view)> on_progress = [](std::string_view) {};
};

// Merges captures as they are read, and then looks up each distinct address once.
class ProfileLoader {
public:
    explicit ProfileLoader(const LoadOptions& options);
    ~ProfileLoader();

    void add(ecap::Input input);
    Profile finish() &&;

private:
    void find_start();
    void apply_time_filter();
    void add_samples(std::vector<uint32_t> frames);
    uint64_t time_of(const RawSample& sample) const;

    const LoadOptions& options_;
    Profile profile_;
    RawProfile raw_;
    std::unique_ptr<Merger> merger_;
};

// "-" is standard input.
Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options);

}  // namespace ereport
