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

    // The server tests each row as it inserts it.
    void send_to(Server& server, std::string_view condition) {
        if (!bytes_.empty()) {
            server.run(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM given WHERE {2}",
                                   Row::kTable, column_list<Row>(), condition),
                       {typed_column_list<Row>(), std::exchange(bytes_, {})});
        }
    }

private:
    std::string bytes_;
};

}  // namespace ereport::fleet
