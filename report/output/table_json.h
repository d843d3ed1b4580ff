#pragma once

#include <functional>

#include "report/output/json_writer.h"
#include "report/output/output_file.h"
#include "report/profile/totals.h"

// The keys that the --json of all tables share.
namespace ereport {

// One indented object, whose members `write` puts.
void write_json_document(OutputFile& output, const std::function<void(JsonWriter&)>& write);

// `event`, `unit` and `by`.
void put_subject(const Profile& profile, const Grouping& grouping, JsonWriter& json);
// Its times, its count and its amount.
void put_extent(const Profile& profile, JsonWriter& json);
// `name`, and what else the grouping knows of it.
void put_group(const Profile& profile, const Groups& groups, uint32_t id, JsonWriter& json);
// Each as a count, an amount and a percentage.
void put_totals(const Profile& profile, const SelfAndTotal& totals, JsonWriter& json);

}  // namespace ereport
