#pragma once

#include <span>
#include <vector>

#include "report/profile/profile.h"

namespace ereport {

// Those of the default event, or of the first one where the capture lacks that.
uint64_t samples_read_from(const ecap::CaptureSummary& capture);

// One message for each file that holds a capture that is not intact.
std::vector<Warning> warnings_about_damage(std::span<const ecap::CaptureSummary> captures);

// What perf left out of a capture that was made of its file.
std::vector<Warning> warnings_about_import(const ecap::CaptureSummary& capture);

// What the reader of any report should know: damage, losses and missing symbols.
// Long lists are cut short.
std::vector<Warning> warnings_about(const Profile& profile);
// Without symbols.
std::vector<Warning> warnings_about_losses(const Profile& profile);
// The heaps that its events cannot see, and the recorder's remarks on those events.
std::vector<Warning> warnings_about_events(const Profile& profile);
// Only damage, and what is amiss with the filters.
std::vector<Warning> warnings_about_input(const Profile& profile);
// For a page, whose reader never saw the recording: with what erecord warned about.
std::vector<Warning> notices_about(const Profile& profile);

// What --strict objects to.
bool has_damage(const Profile& profile);
bool lacks_symbols(const Profile& profile);

}  // namespace ereport
