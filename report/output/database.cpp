#include "report/output/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "format/base/error.h"
#include "report/base/resource_limits.h"

namespace ereport {
namespace {

struct Binder {
    sqlite3_stmt* statement;
    int index;

    int operator()(std::monostate) const { return sqlite3_bind_null(statement, index); }
    int operator()(uint32_t number) const { return sqlite3_bind_int64(statement, index, number); }
    int operator()(uint64_t number) const {
        return sqlite3_bind_int64(statement, index, static_cast<int64_t>(number));
    }
    int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
    int operator()(std::string_view text) const {
        return sqlite3_bind_text64(statement, index, text.empty() ? nullptr : text.data(),
                                   text.size(), SQLITE_STATIC, SQLITE_UTF8);
    }
};

}  // namespace

Database::Inserter::Inserter(Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

void Database::Inserter::add(std::span<const Value> row) {
    int index = 0;
    for (const Value& value : row) {
        database_.check(std::visit(Binder{statement_.get(), ++index}, value));
    }
    database_.check(sqlite3_step(statement_.get()));
    sqlite3_reset(statement_.get());
}

Database::Database(const std::string& path, std::string name)
    : name_(std::move(name)), handle_(nullptr, sqlite3_close) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    check(status);
    // A failure discards the whole file, so it needs no journal.
    execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
}

void Database::execute(std::string_view script) {
    check(sqlite3_exec(handle_.get(), std::string(script).c_str(), nullptr, nullptr, nullptr));
}

Database::Inserter Database::insert_into(std::string_view table, int columns) {
    std::string sql = fmt::format("INSERT INTO {} VALUES (?", table);
    for (int column = 1; column < columns; ++column) {
        sql += ", ?";
    }
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), (sql + ")").c_str(), -1, &statement, nullptr));
    return {*this, statement};
}

void Database::check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_DONE) {
        throw_if_shortage("cannot write " + name_,
                          status == SQLITE_NOMEM ? ENOMEM : sqlite3_system_errno(handle_.get()));
        const int error = status == SQLITE_IOERR ? sqlite3_system_errno(handle_.get()) : 0;
        throw ecap::Error(
            fmt::format("cannot write {}: {}", name_,
                        error != 0 ? std::strerror(error) : sqlite3_errmsg(handle_.get())),
            "make room, or choose another place with -o");
    }
}

}  // namespace ereport
