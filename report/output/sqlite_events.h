#pragma once

#include "report/output/database.h"
#include "report/profile/profile.h"

namespace ereport {

// The tables and views of all events, with their rows. `threads` has the database's ids.
void write_events(const Profile& profile, Table<Thread>& threads, Database& database);

}  // namespace ereport
