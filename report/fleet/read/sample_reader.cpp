#include "report/fleet/read/sample_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/merging.h"
#include "report/fleet/read/conditions.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

// Takes those out of `slices`.
template <typename Test>
std::vector<Slice> take_if(std::vector<Slice>& slices, Test test) {
    const auto taken = std::ranges::partition(slices, std::not_fn(test));
    std::vector<Slice> part(taken.begin(), taken.end());
    slices.erase(taken.begin(), taken.end());
    return part;
}

class SampleReader {
public:
    SampleReader(Server& shard, Selection& selection, const Question& question)
        : shard_(shard),
          selection_(selection),
          question_(question),
          options_(question.options),
          filter_(options_.filter),
          detail_(options_.full_detail()),
          window_(question.window),
          threads_(threads_kept_by(filter_)) {}

    ShardAnswers read() && {
        const bool wants_ends = options_.wants_ended_waits(nullptr);
        for (const EventType* type : options_.events->all()) {
            const bool is_wanted = options_.wants(*type, nullptr);
            if (type == &kWaitEvent && (is_wanted || wants_ends)) {
                read_waiting_time(is_wanted && !options_.takes_whole_waits(), wants_ends);
            } else if (is_wanted && is_held(*type)) {
                read_holdings();
            } else if (is_wanted) {
                read_sums(*type, take(type->name));
            }
        }
        if (wants_ends) {
            read_ends();
        }
        ask({.is_resident = true}, kResidentRows, still_detailed(take(kResidentRows), false),
            {.stays_apart = "1", .has_values = true, .has_spans = true}, {});
        read_threads();
        return std::move(result_);
    }

private:
    std::vector<Slice> take(std::string_view event) {
        const auto found = selection_.slices.find(event);
        return found != selection_.slices.end() ? std::move(found->second) : std::vector<Slice>();
    }

    const ecap::Origin& origin_of(const Slice& slice) const {
        return selection_.recordings.at(slice.recording).origin;
    }
    bool is_pruned(const Slice& slice) const {
        return slice.hour / kDaySeconds < question_.horizon.first_detailed_day;
    }
    bool is_cut_in_time() const { return !options_.times.is_open(); }

    bool is_in_whole_hour(const Slice& slice) const {
        return slice.hour * ecap::kSecond >= window_.from_ns &&
               (slice.hour + kHourSeconds) * ecap::kSecond <= window_.to_ns;
    }

    // Of rows that no roll-up has.
    std::vector<Slice> still_detailed(std::vector<Slice> slices, bool is_needed,
                                      std::string_view what = {}) {
        if (!take_if(slices, [this](const Slice& slice) { return is_pruned(slice); }).empty()) {
            if (is_needed) {
                question_.horizon.refuse(what);
            }
            result_.is_blurred = true;
        }
        return slices;
    }

    bool tells_threads_apart(const EventType& type) const {
        return detail_.process || detail_.cgroup || detail_.command_line ||
               !threads_.holds_for_kinds ||
               (type.has_causes && (detail_.cause || options_.takes_whole_waits()));
    }

    bool tells_recordings_apart() const {
        return detail_.source || (detail_.recording && !question_.has_lots);
    }

    std::vector<std::string> keys_for(const EventType& type) const {
        std::vector<std::string> keys{tells_threads_apart(type) ? "thread" : "kind"};
        if (tells_recordings_apart() || question_.has_lots) {
            keys.emplace_back(tells_recordings_apart() ? "recording" : "lot");
        }
        if (detail_.cpu) {
            keys.emplace_back("cpu_plus_one");
        }
        if (detail_.time) {
            const Coverage& coverage = question_.coverage;
            keys.push_back(fmt::format("intDiv(greatest(toInt64(time_ns) - {}, 0), {})",
                                       coverage.start_unix_ns,
                                       detail_.time_in_bins ? coverage.bin_ns() : 1));
        }
        return keys;
    }

    std::string in_window() const {
        return fmt::format("time_ns >= {} AND time_ns < {}", window_.from_ns, window_.to_ns);
    }

    std::vector<std::string> of_kept_threads(std::span<const Slice> slices) const {
        if (threads_.sql.empty() || slices.empty()) {
            return {};
        }
        const auto [first, last] = std::ranges::minmax(slices, {}, &Slice::hour);
        return {
            fmt::format("thread IN (SELECT thread FROM threads WHERE day >= {} AND day <= {} AND "
                        "recording IN (SELECT recording FROM given) AND {})",
                        first.hour / kDaySeconds, last.hour / kDaySeconds, threads_.sql)};
    }

    // Each answer is checked against what was pushed, so that it is never a part taken for the
    // whole.
    void ask(Answer answer, std::string_view event, std::span<const Slice> slices,
             const Merging& merging, const std::vector<std::string>& conditions,
             std::string_view table = SampleRow::kTable) {
        if (slices.empty()) {
            return;
        }
        const Given given = given_slices(slices);
        const std::string chosen =
            fmt::format("FROM {} WHERE {}", table, in_given_slices(event, slices));
        uint64_t found = 0;
        shard_.for_each<std::tuple<uint64_t, Measure>>(
            fmt::format("SELECT count(), {} {} AND {} GROUP BY {}", merging.columns(), chosen,
                        all_of(conditions), merging.group_by()),
            given, [&](const auto& row) {
                found += std::get<uint64_t>(row);
                answer.rows.push_back(std::get<Measure>(row));
            });
        check_row_count(
            shard_, slices,
            conditions.empty() ? found : shard_.first<uint64_t>("SELECT count() " + chosen, given));
        for (const Slice& slice : slices) {
            days_.insert(slice.hour / kDaySeconds);
        }
        result_.answers.push_back(std::move(answer));
    }

    void check_roll_ups_will_do(const EventType& type, std::span<const Slice> pruned) const {
        if (!filter_.hosts.empty() || !filter_.pids.empty() || !filter_.tids.empty()) {
            question_.horizon.refuse("hosts, pids or tids");
        }
        if (type.has_causes && filter_.drops_idle) {
            question_.horizon.refuse("threads, by which --no-idle goes");
        }
        if (!std::ranges::all_of(pruned,
                                 [this](const Slice& slice) { return is_in_whole_hour(slice); })) {
            question_.horizon.refuse("times within an hour");
        }
    }

    // Leaves the slices that need their own rows.
    void read_roll_ups(const EventType& type, std::vector<Slice>& slices) {
        const bool lacks_detail = tells_threads_apart(type) || tells_recordings_apart() ||
                                  detail_.cpu || detail_.time || !filter_.comms.empty();
        std::vector<std::string> keys{"kind"};
        if (question_.has_lots) {
            keys.emplace_back("lot");
        }
        if (std::vector<Slice> pruned =
                take_if(slices, [this](const Slice& slice) { return is_pruned(slice); });
            !pruned.empty()) {
            check_roll_ups_will_do(type, pruned);
            const std::vector<Slice> roll_ups = replace_by_roll_ups(shard_, type.name, pruned);
            if (!pruned.empty()) {
                throw_incomplete(shard_, "roll-ups of the samples");
            }
            Merging merging = merging_of_sums(type.name, keys);
            if (detail_.time) {
                merging.keys.emplace_back("hour");
            }
            ask({.type = &type, .lacks_detail = lacks_detail}, type.name, roll_ups, merging, {},
                "hourly");
            result_.is_blurred |= lacks_detail;
        }
        if (!lacks_detail && filter_.pids.empty() && filter_.tids.empty()) {
            std::vector<Slice> whole = take_if(slices, [&](const Slice& slice) {
                return is_in_whole_hour(slice) && !is_cut_to_size(type, slice);
            });
            ask({.type = &type}, type.name, replace_by_roll_ups(shard_, type.name, whole),
                merging_of_sums(type.name, keys), {}, "hourly");
            slices.insert(slices.end(), whole.begin(), whole.end());
        }
    }

    bool is_cut_to_size(const EventType& type, const Slice& slice) const {
        return type.report.scale == erecord::EventScale::kSpans && origin_of(slice).has_timeline &&
               (is_cut_in_time() || detail_.time);
    }

    void read_sums(const EventType& type, std::vector<Slice> slices) {
        // Only a wait of exact times can reach into the window from a later hour.
        std::erase_if(slices, [&](const Slice& slice) {
            return slice.hour * ecap::kSecond >= window_.to_ns &&
                   (is_pruned(slice) || !is_cut_to_size(type, slice));
        });
        read_roll_ups(type, slices);
        Merging merging = merging_of_sums(type.name, keys_for(type));
        merging.has_cpu = detail_.cpu;
        std::vector<std::string> conditions = of_kept_threads(slices);
        const std::vector<Slice> spans =
            take_if(slices, [&](const Slice& slice) { return is_cut_to_size(type, slice); });
        if (is_cut_in_time()) {
            conditions.push_back(in_window());
        }
        ask({.type = &type}, type.name, slices, merging, conditions);

        const std::string start =
            "toInt64(time_ns) - toInt64(intDiv(value1 + value2, greatest(occurrences, 1)))";
        const uint64_t end_ns = std::min<uint64_t>(window_.to_ns, INT64_MAX);
        merging.stays_apart =
            detail_.time ? "1"
                         : fmt::format("{} < {} OR time_ns >= {}", start, window_.from_ns, end_ns);
        conditions = of_kept_threads(spans);
        conditions.push_back(
            fmt::format("time_ns >= {} AND {} < {}", window_.from_ns, start, end_ns));
        ask({.type = &type}, type.name, spans, merging, conditions);
    }

    // A capture from before waits had ends tells those by the rows of their time.
    void read_waiting_time(bool wants_time, bool wants_ends) {
        std::vector<Slice> slices = take(kWaitEvent.name);
        std::vector<Slice> as_ends = take_if(slices, [&](const Slice& slice) {
            return wants_ends && !origin_of(slice).has_ended_waits &&
                   !(wants_time && is_pruned(slice));
        });
        ask({.type = &kWaitEvent}, kWaitEvent.name,
            still_detailed(std::move(as_ends), !wants_time, "length of each wait"),
            {.stays_apart = "1", .has_values = true}, {});
        if (wants_time) {
            read_sums(kWaitEvent, std::move(slices));
        }
    }

    // No thread is filtered here, as what all threads wait in bears on the causes.
    void read_ends() {
        const uint64_t least_ns = filter_.min_wait_ns.value_or(0);
        const std::string is_kept =
            fmt::format("intDiv(value1 + value2, greatest(occurrences, 1)) >= {}", least_ns);
        const std::string overlaps = fmt::format(
            "if(occurrences = 1 AND length_ns != 0, from_ns + length_ns > {} AND from_ns < {}, {})",
            window_.from_ns, window_.to_ns, in_window());
        Merging merging = merging_of_sums(kWaitEvent.name, keys_for(kWaitEvent));
        merging.keys.insert(merging.keys.end(), {"thread", "waker_thread", "waker_stack",
                                                 "lock_stack", "outcome", "length_class", is_kept});
        merging.stays_apart =
            any_of({fmt::format("NOT ({})", in_window()),
                    fmt::format("length_ns >= {} AND NOT ({})", least_ns, is_kept),
                    detail_.wait_starts ? "length_ns != 0" : "0"});
        merging.has_spans = true;
        const bool is_needed = options_.takes_whole_waits() || options_.event == &kWakerEvent ||
                               (detail_.ended_waits && !options_.with_all_events);
        for (const std::string_view event : {kEndedRows, kUnendedRows}) {
            std::vector<Slice> slices = take(event);
            // Each segment tells of those that go on, so only the latest counts.
            std::erase_if(slices, [&](const Slice& slice) {
                return event == kUnendedRows && !selection_.is_of_last_segment(slice);
            });
            ask({}, event,
                still_detailed(std::move(slices), is_needed, "length, lock or waker of each wait"),
                merging, is_cut_in_time() ? std::vector{overlaps} : std::vector<std::string>());
        }
    }

    // Each segment repeats what is held, so of the earlier ones only exits matter.
    void read_holdings() {
        std::vector<Slice> earlier = take(kHeldEvent.name);
        const bool is_needed = options_.event == &kHeldEvent;
        const std::vector<Slice> whole = still_detailed(
            take_if(earlier,
                    [&](const Slice& slice) {
                        return detail_.time_in_bins || selection_.is_of_last_segment(slice);
                    }),
            is_needed, "live blocks");
        const Merging merging{
            .stays_apart = "1", .has_cpu = detail_.cpu, .has_values = true, .has_spans = true};
        ask({.type = &kHeldEvent}, kHeldEvent.name, whole, merging, of_kept_threads(whole));
        if (!filter_.moment_ns) {
            earlier = still_detailed(std::move(earlier), is_needed, "live blocks");
            std::vector<std::string> conditions = of_kept_threads(earlier);
            conditions.push_back(
                fmt::format("outcome = {}", static_cast<int>(ecap::ReleaseCause::kProcessEnded)));
            ask({.type = &kHeldEvent}, kHeldEvent.name, earlier, merging, conditions);
        }
    }

    void read_threads() {
        std::set<uint64_t> ids;
        for (const Answer& answer : result_.answers) {
            for (const Measure& row : answer.rows) {
                ids.insert({row.thread, row.waker_thread});
            }
        }
        ids.erase(0);
        if (ids.empty()) {
            return;
        }
        // One table holds both kinds of id, which the index needs.
        Given given = Given::of_ids(ids);
        for (const auto& [id, recording] : selection_.recordings) {
            encode(id, given.rows);
        }
        shard_.for_each<ThreadRow>(
            fmt::format("SELECT {} FROM threads WHERE day >= {} AND day <= {} AND recording IN "
                        "(SELECT id FROM given) AND thread IN (SELECT id FROM given)",
                        column_list<ThreadRow>(), *days_.begin(), *days_.rbegin()),
            given, [&](const ThreadRow& row) { result_.threads.try_emplace(row.thread, row); });
        if (result_.threads.size() != ids.size()) {
            throw_incomplete(shard_, "threads");
        }
    }

    Server& shard_;
    Selection& selection_;
    const Question& question_;
    const LoadOptions& options_;
    const Filter& filter_;
    Detail detail_;
    Window window_;
    ThreadCondition threads_;
    std::set<uint32_t> days_;
    ShardAnswers result_;
};

}  // namespace

ShardAnswers read_samples(Server& shard, Selection& selection, const Question& question) {
    return SampleReader(shard, selection, question).read();
}

}  // namespace ereport::fleet
