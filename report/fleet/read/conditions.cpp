#include "report/fleet/read/conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "format/base/text.h"
#include "report/fleet/clickhouse/sql.h"

namespace ereport::fleet {
namespace {

// Values of one key are alternatives.
std::map<std::string, std::vector<std::string>> values_by_key(const ecap::Labels& labels) {
    std::map<std::string, std::vector<std::string>> values;
    for (const auto& [key, value] : labels) {
        values[key].push_back(value);
    }
    return values;
}

std::string printable_literals(std::vector<std::string> texts) {
    std::ranges::transform(texts, texts.begin(), ecap::printable);
    return literals_of(texts);
}

// Threads have their texts as they were recorded, and users may type them as they are shown.
bool may_be_escaped(const std::vector<std::string>& texts) {
    return std::ranges::any_of(
        texts, [](const std::string& text) { return text.find("\\x") != text.npos; });
}

}  // namespace

std::string segments_kept_by(const Filter& filter) {
    std::vector<std::string> conditions;
    if (!filter.hosts.empty()) {
        conditions.push_back("host IN " + printable_literals(filter.hosts));
    }
    for (const auto& [key, values] : values_by_key(filter.labels)) {
        conditions.push_back(
            fmt::format("has(request_label_keys, {0}) OR arrayExists((k, v) -> k = {0} AND v IN "
                        "{1}, label_keys, label_values)",
                        literal_of(ecap::printable(key)), printable_literals(values)));
    }
    return conditions.empty()
               ? "1"
               : fmt::format("recording IN (SELECT recording FROM recordings WHERE {})",
                             all_of(conditions));
}

ThreadCondition threads_kept_by(const Filter& filter) {
    ThreadCondition condition;
    std::vector<std::string> conditions;
    if (!filter.pids.empty()) {
        conditions.push_back(fmt::format("pid IN ({})", fmt::join(filter.pids, ", ")));
    }
    if (!filter.tids.empty()) {
        conditions.push_back(fmt::format("tid IN ({})", fmt::join(filter.tids, ", ")));
    }
    if (may_be_escaped(filter.comms)) {
        condition.holds_for_kinds = false;
    } else if (!filter.comms.empty()) {
        std::vector<std::string> names = filter.comms;
        for (const std::string& comm : filter.comms) {
            names.push_back(comm.substr(0, kCommBytes));
        }
        conditions.push_back(
            fmt::format("process IN {0} OR thread_name IN {0}", literals_of(names)));
    }
    // A kind has one set of labels, so this need not be exact.
    for (const auto& [key, values] : values_by_key(filter.labels)) {
        std::vector<std::string> holds;
        holds.reserve(values.size());
        for (const std::string& value : values) {
            holds.push_back(value.empty() ? "1"
                                          : fmt::format("position(v, {}) != 0", literal_of(value)));
        }
        if (!may_be_escaped(values)) {
            conditions.push_back(
                fmt::format("NOT has(request_keys, {}) OR arrayExists(v -> {}, request_values)",
                            literal_of(key), any_of(holds)));
        }
    }
    condition.sql = conditions.empty() ? "" : all_of(conditions);
    return condition;
}

}  // namespace ereport::fleet
