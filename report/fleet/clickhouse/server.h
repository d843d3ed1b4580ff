#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "report/fleet/clickhouse/address.h"
#include "report/fleet/clickhouse/row_binary.h"

namespace ereport::fleet {

// A table that travels with its query, which calls it `given`.
struct Given {
    // Such as "id UInt64". Empty where there is no table.
    std::string structure;
    std::string rows;

    template <typename Ids>
    static Given of_ids(const Ids& ids) {
        constexpr size_t kBytes = sizeof(*ids.begin());
        Given given{kBytes == sizeof(uint64_t) ? "id UInt64"
                                               : "id FixedString(" + std::to_string(kBytes) + ")"};
        for (const auto& id : ids) {
            encode(id, given.rows);
        }
        return given;
    }
};

// One connection to ClickHouse's HTTP interface. Every failure is an Error that names the server.
// It never repeats a request, as an insert that seemed to fail may have been done.
class Server {
public:
    explicit Server(Address address);

    const Address& address() const { return address_; }
    // What messages call it. At first that is its URL.
    const std::string& name() const { return name_; }
    void set_name(std::string name) { name_ = std::move(name); }
    uint64_t received_bytes() const { return received_bytes_; }

    // Only from then on do queries run in its database, and get more than a short time.
    void enter_database() { is_in_database_ = true; }
    void run(const std::string& sql, const Given& given = {});
    // `target` is a table with its list of columns.
    void insert(const std::string& target, std::string_view rows);

    // The rows come as they arrive, each into the same Row.
    template <typename Row, typename OnRow>
    void for_each(const std::string& sql, const Given& given, OnRow on_row) {
        Row row{};
        select(sql, given, [&](std::string_view bytes) {
            ecap::ByteReader reader(bytes);
            size_t left = bytes.size();
            for (decode(reader, row); reader.ok(); decode(reader, row)) {
                left = reader.remaining();
                on_row(row);
            }
            return bytes.size() - left;
        });
    }

    template <typename Row>
    std::vector<Row> all(const std::string& sql, const Given& given = {}) {
        std::vector<Row> rows;
        for_each<Row>(sql, given, [&](Row& row) { rows.push_back(std::move(row)); });
        return rows;
    }

    // Blank where there is none.
    template <typename Row>
    Row first(const std::string& sql, const Given& given = {}) {
        std::vector<Row> rows = all<Row>(sql, given);
        return rows.empty() ? Row{} : std::move(rows.front());
    }

private:
    // Returns how many bytes were whole rows.
    using Consumer = std::function<size_t(std::string_view)>;
    class Request;

    void select(const std::string& sql, const Given& given, const Consumer& consume);
    void send(const std::string& sql, const Given& given, const Consumer& consume);

    Address address_;
    std::string name_;
    std::unique_ptr<void, void (*)(void*)> handle_;
    bool is_in_database_ = false;
    uint64_t received_bytes_ = 0;
};

}  // namespace ereport::fleet
