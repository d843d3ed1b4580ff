#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "report/output/output_file.h"
#include "report/profile/profile.h"

// Origin, health, processes and modules. The profile needs Detail.process and Detail.residents.
namespace ereport {

void write_info(const Profile& profile, OutputFile& output);
void write_info_json(const Profile& profile, OutputFile& output);

struct SampledProcess {
    const MergedProcess* process = nullptr;
    // Its count is of real samples.
    Weight weight;
    // Null where the capture has none.
    const ResidentSizes* resident = nullptr;
};

// The heaviest first. With those that only have rows of an estimated event.
std::vector<SampledProcess> sampled_processes(const Profile& profile);

// The others whose resident size is known, the largest first.
std::vector<SampledProcess> unsampled_processes(const Profile& profile);

// With the samples of the processes that have loaded each, the heaviest first.
std::vector<std::pair<ecap::RuntimeUse, Weight>> sampled_runtimes(const Profile& profile);

}  // namespace ereport
