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
    // Its parts, for what does not come as a file. `input_bytes` are all that have come so far.
    void add(const ecap::Segment& segment, uint64_t input_bytes);
    void add(ecap::CaptureSummary capture);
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

// Sets the filter's times to the window, in which `captures` lie, and returns their coverage.
Coverage take_window(const Window& window, const std::vector<ecap::CaptureSummary>& captures,
                     Calendar& calendar, LoadOptions& options, std::vector<Warning>& warnings);

Profile load_profile(CaptureFiles& files, LoadOptions options);

// About those that were left out.
std::vector<Warning> warnings_about_files(const CaptureFiles& files);

}  // namespace ereport
