#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "report/fleet/clickhouse/server.h"

namespace ereport::fleet {

// Gathers rows for one insert.
template <typename Row>
class TableWriter {
public:
    void add(const Row& row) { encode(row, bytes_); }

    void send_to(Server& server) {
        if (!bytes_.empty()) {
            server.insert(fmt::format("{} ({})", Row::kTable, column_list<Row>()),
                          std::exchange(bytes_, {}));
        }
    }

private:
    std::string bytes_;
};

}  // namespace ereport::fleet
