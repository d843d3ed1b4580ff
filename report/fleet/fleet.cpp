#include "report/fleet/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/terms.h"
#include "report/input/clock_time.h"

namespace ereport::fleet {
namespace {

constexpr std::string_view kSchema =
#include "report/fleet/schema.sql.inc"
    ;

struct Membership {
    uint32_t number = 0;
    std::vector<std::string> urls;
    uint32_t made = 0;
};

// Empty where `init` has not been there, or did not finish.
std::optional<Membership> read_membership(Server& server) {
    const std::string& database = server.address().database;
    if (server.first<uint64_t>(
            fmt::format("SELECT count() FROM system.tables WHERE database = {} AND name = 'shards'",
                        literal_of(database))) == 0) {
        return std::nullopt;
    }
    auto [version, number, urls, made] = server.first<
        std::tuple<uint32_t, uint32_t, std::vector<std::string>, uint32_t>>(fmt::format(
        "SELECT version, number, urls, made FROM `{}`.shards ORDER BY version DESC, made LIMIT 1",
        database));
    if (version > kSchemaVersion) {
        throw ecap::Error(fmt::format("{} has version {} of the schema, and this ereport knows {}",
                                      server.name(), version, kSchemaVersion),
                          "use a later ereport");
    }
    if (number >= urls.size()) {
        return std::nullopt;
    }
    return Membership{number, std::move(urls), made};
}

Membership require_membership(Server& server) {
    std::optional<Membership> membership = read_membership(server);
    if (!membership) {
        throw ecap::Error(fmt::format("{} has no fleet in the database {}", server.name(),
                                      server.address().database),
                          "`ereport fleet init --db URL` makes one, with a --db for each shard");
    }
    return std::move(*membership);
}

void create_tables(Server& server) {
    server.run(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", server.address().database));
    server.enter_database();
    for (std::string_view rest = kSchema; rest.find(';') != rest.npos;
         rest.remove_prefix(rest.find(';') + 1)) {
        server.run(std::string(rest.substr(0, rest.find(';'))));
    }
}

std::string describe_place(const Membership& membership) {
    return ecap::printable(fmt::format("shard {} of the fleet {}", membership.number + 1,
                                       fmt::join(membership.urls, " ")));
}

// Returns whether it already has that place.
bool check_place(Server& server, const Membership& wanted) {
    const std::optional<Membership> found = read_membership(server);
    if (found && (found->urls != wanted.urls || found->number != wanted.number)) {
        throw ecap::Error(fmt::format("{} already is {}", server.name(), describe_place(*found)),
                          "a fleet keeps its shards; for another, add ?database=NAME to each URL");
    }
    return found.has_value();
}

}  // namespace

Fleet::Fleet(const std::vector<std::string>& urls) {
    std::vector<Address> given(urls.size());
    std::ranges::transform(urls, given.begin(), Address::parse);
    name_ = given.front().url();
    std::vector<std::string> members;
    std::map<size_t, Server> servers;
    const auto join = [&](Server server, std::optional<size_t> expected) {
        const Membership found = require_membership(server);
        members = members.empty() ? found.urls : members;
        if (found.urls != members || found.number != expected.value_or(found.number)) {
            throw ecap::Error(fmt::format("{} does not belong with {}: it is {}", server.name(),
                                          name_, describe_place(found)),
                              "give --db only shards of one fleet");
        }
        birth_times_.resize(members.size());
        birth_times_[found.number] = found.made;
        servers.try_emplace(found.number, std::move(server));
    };
    const auto name_of = [&](size_t number, const Server& server) {
        return fmt::format("shard {} of {} ({})", number + 1, members.size(),
                           server.address().url());
    };
    for (const Address& address : given) {
        join(Server(address), std::nullopt);
    }
    for (size_t number = 0; number < members.size(); ++number) {
        if (!servers.contains(number)) {
            Server server(Address::parse(members[number]));
            server.set_name(name_of(number, server));
            if (given.front().is_encrypted() && !server.address().is_encrypted()) {
                throw ecap::Error(server.name() + " would be reached without TLS",
                                  "give its https:// URL in another --db");
            }
            join(std::move(server), number);
        }
        Server& shard = shards_.emplace_back(std::move(servers.at(number)));
        shard.enter_database();
        shard.set_name(members.size() > 1 ? name_of(number, shard) : shard.name());
    }
}

bool Fleet::initialize(const std::vector<std::string>& urls) {
    std::vector<Server> servers;
    Membership place;
    for (const std::string& url : urls) {
        place.urls.push_back(servers.emplace_back(Address::parse(url)).address().url());
    }
    if (std::set(place.urls.begin(), place.urls.end()).size() < urls.size()) {
        throw ecap::Error("--db: a URL is given twice", "give each shard once", kExitUsage);
    }
    // No shard is changed unless all answer and are free.
    for (place.number = 0; place.number < servers.size(); ++place.number) {
        check_place(servers[place.number], place);
    }
    bool is_new = false;
    for (place.number = 0; place.number < servers.size(); ++place.number) {
        if (Server& server = servers[place.number]; !check_place(server, place)) {
            create_tables(server);
            std::string row;
            encode(kSchemaVersion, row);
            encode(place.number, row);
            encode(place.urls, row);
            server.insert("shards (version, number, urls)", row);
            is_new = true;
        }
    }
    return is_new;
}

void Horizon::refuse(std::string_view what) const {
    const std::string time = format_local(start_of_day(first_detailed_day));
    throw ecap::Error(
        fmt::format("before {} the fleet has only hourly roll-ups, which have no {}", time, what),
        fmt::format("leave that out, or add --from '{}'", time));
}

Horizon read_horizon_of(Server& shard) {
    return shard.first<Horizon>("SELECT max(first_day), max(first_detailed_day) FROM horizons");
}

Horizon Fleet::read_horizon() {
    Horizon latest;
    for (Server& shard : shards_) {
        const auto [first, detailed] = read_horizon_of(shard);
        latest = {std::max(latest.first_day, first),
                  std::max({latest.first_detailed_day, first, detailed})};
    }
    return latest;
}

}  // namespace ereport::fleet
