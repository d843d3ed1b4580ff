#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "report/output/output_file.h"
#include "report/profile/profile.h"

// Origin, health, processes and modules. The profile needs Detail.process.
namespace ereport {

void write_info(const Profile& profile, OutputFile& output);
void write_info_json(const Profile& profile, OutputFile& output);

struct SampledProcess {
    const MergedProcess* process = nullptr;
    Weight weight;
};

// The heaviest first.
std::vector<SampledProcess> sampled_processes(const Profile& profile);

// With the samples of the processes that have loaded each, the heaviest first.
std::vector<std::pair<ecap::RuntimeUse, Weight>> sampled_runtimes(const Profile& profile);

}  // namespace ereport
