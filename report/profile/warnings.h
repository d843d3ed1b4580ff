#pragma once

#include <vector>

#include "report/profile/profile.h"

namespace ereport {

// For a capture that is not intact: what is wrong with it, in one message.
Warning describe_damage(const ecap::CaptureSummary& capture);

// What the reader of any report should know: damage, losses and missing symbols.
// Long lists are cut short.
std::vector<Warning> warnings_about(const Profile& profile);
// Only the first kind.
std::vector<Warning> warnings_about_damage(const Profile& profile);

// What --strict objects to.
bool has_damage(const Profile& profile);
bool lacks_symbols(const Profile& profile);

}  // namespace ereport
