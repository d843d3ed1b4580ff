#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace ereport {

// A new SQLite database that is only written. Failures are Errors.
class Database {
public:
    // An empty text is stored as NULL.
    using Value = std::variant<std::monostate, uint32_t, uint64_t, double, std::string_view>;

    class Inserter {
    public:
        void add(std::span<const Value> row);
        void operator()(std::initializer_list<Value> row) { add(row); }

    private:
        friend class Database;
        Inserter(Database& database, sqlite3_stmt* statement);

        Database& database_;
        std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
    };

    // `name` is what error messages call it.
    Database(const std::string& path, std::string name);

    void execute(std::string_view script);
    Inserter insert_into(std::string_view table, int columns);

private:
    void check(int status) const;

    std::string name_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

inline Database::Value or_null(uint64_t number) {
    return number != 0 ? Database::Value(number) : Database::Value();
}

}  // namespace ereport
