#pragma once

#include <memory>
#include <vector>

#include "format/capture/input.h"
#include "report/input/capture_files.h"
#include "report/profile/load_options.h"
#include "report/profile/profile.h"
#include "report/profile/raw_profile.h"

namespace ereport {

class Merger;

// Merges captures as they are read, and then looks up each distinct address once.
class ProfileLoader {
public:
    // Times count from the start of `coverage`, which takes an earlier reading of the captures.
    explicit ProfileLoader(const LoadOptions& options, Coverage coverage = {});
    ~ProfileLoader();

    void add(ecap::Input input);
    Profile finish() &&;

private:
    void choose_event();
    void add_samples(std::vector<uint32_t> frames);

    const LoadOptions& options_;
    Profile profile_;
    RawProfile raw_;
    ecap::SeenChunks seen_;
    std::unique_ptr<Merger> merger_;
};

Profile load_profile(CaptureFiles& files, LoadOptions options);

// About those that were left out.
std::vector<Warning> warnings_about_files(const CaptureFiles& files);

}  // namespace ereport
