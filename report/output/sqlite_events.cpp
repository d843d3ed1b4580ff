#include "report/output/sqlite_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "format/base/length_classes.h"
#include "report/output/waits_text.h"

namespace ereport {
namespace {

constexpr std::string_view kEventSchema =
#include "report/output/event.sql.inc"
    ;
constexpr std::string_view kWaitSchema =
#include "report/output/waits.sql.inc"
    ;

// The table and the view of an event.
struct Shape {
    explicit Shape(const EventType& type)
        : noun(is_counter(type) ? "counter" : type.report.noun), table(noun + "_rows") {
        for (const erecord::EventValue& value : type.report.used_values()) {
            values.push_back(fmt::format("{}{}", value.key,
                                         is_counter(type) ? "" : type.report.unit.column_suffix));
        }
        if (type.report.is_estimated()) {
            values.emplace_back("samples");
        }
        if (is_held(type)) {
            values.emplace_back("age_ns");
        }
        if (type.has_causes) {
            more = ", cause TEXT, idle INTEGER";
            more_names = ", cause, idle";
        } else if (is_counter(type)) {
            more = ", event TEXT";
            more_names = ", event";
        }
    }

    std::string noun;
    std::string table;
    std::vector<std::string> values;
    // Its last columns, with their types and without.
    std::string_view more;
    std::string_view more_names;
};

std::string schema_of(const Shape& shape) {
    return fmt::format(fmt::runtime(kEventSchema), fmt::arg("table", shape.table),
                       fmt::arg("view", shape.noun + 's'),
                       fmt::arg("values", fmt::join(shape.values, " INTEGER, ")),
                       fmt::arg("value_names", fmt::join(shape.values, ", ")),
                       fmt::arg("more", shape.more), fmt::arg("more_names", shape.more_names));
}

std::string indexes_of(const EventType& type) {
    const auto index = [&](std::string_view name, std::string_view column) {
        return fmt::format("CREATE INDEX {0}_by_{1} ON {0} ({2});", Shape(type).table, name,
                           column);
    };
    const std::string by_stack = index("stack", "stack_id");
    return is_default(type) ? by_stack + index("thread", "thread_id") + index("time", "time_ns")
                            : by_stack;
}

void write_rows(const Profile& profile, const EventType& type, Table<Thread>& threads,
                Database& database) {
    constexpr int kOtherColumns = 8;
    const Shape shape(type);
    auto insert = database.insert_into(
        shape.table, kOtherColumns + static_cast<int>(shape.values.size() +
                                                      std::ranges::count(shape.more_names, ',')));
    std::vector<Database::Value> cells;
    for (const Sample& row : profile.rows_of(type)) {
        const Thread& thread = profile.threads[row.thread];
        // SQLite numbers the rows.
        cells = {Database::Value(), row.weight.count};
        for (size_t index = 0; index < type.report.used_values().size(); ++index) {
            cells.emplace_back(row.weight.value(type.report, index));
        }
        if (type.report.is_estimated()) {
            cells.emplace_back(row.weight.samples(type.report));
        }
        if (is_held(type)) {
            cells.emplace_back(thread.age_ns_plus_one - 1);
        }
        cells.insert(
            cells.end(),
            {row.time_ns, threads.intern(thread.itself()), row.stack,
             describe_ending(row.ending).key,
             thread.cpu_plus_one != 0 ? Database::Value(thread.cpu_plus_one - 1) : or_null(0),
             or_null(thread.labels)});
        if (type.has_causes) {
            cells.insert(cells.end(), {to_string(thread.cause), uint32_t{thread.is_idle}});
        } else if (is_counter(type)) {
            cells.emplace_back(type.name);
        }
        insert.add(cells);
    }
}

void write_ended_waits(const Profile& profile, Table<Thread>& threads, Database& database) {
    database.execute(kWaitSchema);
    auto insert = database.insert_into("ended_wait_rows", 19);
    for (const EndedWaits& row : profile.ended_waits) {
        const Thread& thread = profile.threads[row.thread];
        const auto bound = [&](uint32_t above) {
            return row.length_class != 0 && row.length_class + above <= LAST_LENGTH_CLASS
                       ? Database::Value(uint64_t{start_of_length_class(row.length_class + above)})
                       : or_null(0);
        };
        const ecap::LongestWait& longest = row.sum.longest;
        insert({row.sum.count, row.sum.total_ns, bound(0), bound(1), or_null(longest.length_ns),
                longest.length_ns != 0 ? Database::Value(longest.start_ns) : or_null(0),
                to_string(thread.cause), uint32_t{thread.is_idle}, profile.texts[thread.lock],
                threads.intern(thread.itself()), or_null(thread.labels), row.stack, row.site,
                name_of_ender(row.by), profile.texts[row.waker_name], or_null(row.waker_tid),
                or_null(threads.intern(profile.threads[row.waker_thread].itself())),
                or_null(row.waker_stack), or_null(row.waker_site)});
    }
}

}  // namespace

void write_events(const Profile& profile, Table<Thread>& threads, Database& database) {
    // So that their table is there, also where no capture has any.
    EventCatalog tables;
    tables.counter("counter");
    for (const EventType* type : tables.all()) {
        database.execute(schema_of(Shape(*type)));
    }
    for (const EventType* type : profile.events->all()) {
        write_rows(profile, *type, threads, database);
    }
    for (const EventType* type : tables.all()) {
        database.execute(indexes_of(*type));
    }
    write_ended_waits(profile, threads, database);
}

}  // namespace ereport
