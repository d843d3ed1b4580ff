#include "report/fleet/clickhouse/address.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <optional>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/fleet/clickhouse/curl.h"

namespace ereport::fleet {
namespace {

constexpr std::string_view kUsualDatabase = "erecord";
constexpr std::string_view kDatabaseKey = "database=";

// The URL is never repeated, as what is wrong with it may be a password.
[[noreturn]] void refuse(std::string_view what, std::string hint) {
    throw ecap::Error(fmt::format("--db: {}", what), std::move(hint), kExitUsage);
}

bool is_plain_name(std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_';
    });
}

}  // namespace

Address Address::parse(const std::string& url) {
    const char* const example = "write ClickHouse's HTTP address, such as http://localhost:8123";
    const std::string text(ecap::trimmed(url));
    if (text.find('@') != text.npos || ecap::lower_case(text).find("password=") != text.npos) {
        refuse("the URL holds credentials, which every user of this machine could read",
               "put them in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or in ~/.netrc");
    }
    const Curl& curl = Curl::get();
    const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> parts(curl.url(), curl.url_cleanup);
    const auto part = [&](CURLUPart which) {
        char* found = nullptr;
        curl.url_get(parts.get(), which, &found, 0);
        const std::unique_ptr<char, decltype(curl.free)> owner(found, curl.free);
        return std::string(found ? found : "");
    };
    if (curl.url_set(parts.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK ||
        (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https")) {
        refuse("this is no http:// or https:// URL", example);
    }
    const std::string query = part(CURLUPART_QUERY);
    if (!query.empty() &&
        (!query.starts_with(kDatabaseKey) || !is_plain_name(query.substr(kDatabaseKey.size())))) {
        refuse("after the ? it takes only database=NAME, of letters, digits and _", example);
    }
    curl.url_set(parts.get(), CURLUPART_QUERY, nullptr, 0);
    curl.url_set(parts.get(), CURLUPART_FRAGMENT, nullptr, 0);
    return {part(CURLUPART_URL),
            query.empty() ? std::string(kUsualDatabase) : query.substr(kDatabaseKey.size())};
}

std::string Address::url() const {
    if (database != kUsualDatabase) {
        return fmt::format("{}?{}{}", base, kDatabaseKey, database);
    }
    const bool has_path = std::ranges::count(base, '/') > 3 || !base.ends_with('/');
    return has_path ? base : base.substr(0, base.size() - 1);
}

}  // namespace ereport::fleet
