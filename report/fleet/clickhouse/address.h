#pragma once

#include <string>

namespace ereport::fleet {

// Where a server is, and which of its databases is meant. It holds no credentials.
struct Address {
    // Without a query.
    std::string base;
    std::string database;

    // Takes http[s]://HOST[:PORT][/PATH][?database=NAME]. Throws a usage Error.
    static Address parse(const std::string& url);
    // Which parse() reads back.
    std::string url() const;
    bool is_encrypted() const { return base.starts_with("https:"); }
};

}  // namespace ereport::fleet
