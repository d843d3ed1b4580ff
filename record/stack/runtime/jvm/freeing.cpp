#include "record/stack/runtime/jvm/freeing.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace erecord::jvm {
namespace {

// Classes of the shared archive, which it leaves out, keep their memory when they are unloaded.
constexpr std::string_view kUnloaded[] = {"java.cls.unloadedClasses"};
// Under every collector, a cycle that may free code counts under one of these.
constexpr std::string_view kOldCollections[] = {"sun.gc.collector.1.invocations",
                                                "sun.gc.collector.2.invocations"};
// There G1 does not count the pause in which it unloads.
constexpr std::string_view kOldCollectionsOf8[] = {kOldCollections[0], kUnloaded[0]};
// A sweep begins by stopping every thread.
constexpr std::string_view kStops[] = {"sun.rt.safepoints", "sun.threads.vmOperationTime"};

// Those that it has, of the counters that jstat shows.
std::vector<Field> find_statistics(const Layout& layout, TargetMemory& memory, uint64_t start,
                                   uint64_t used, std::span<const std::string_view> names) {
    constexpr uint64_t kMostBytes = 2 << 20;
    const std::string counters = read_bytes(memory, start, std::min(used, kMostBytes));
    std::vector<Field> found;
    for (uint64_t at = layout.counters_first.in(counters);
         at < counters.size() && found.size() < names.size();) {
        const std::string_view entry = std::string_view(counters).substr(at);
        const std::string_view name =
            ecap::ByteReader(entry, layout.counter_name.in(entry)).c_string();
        if (std::ranges::find(names, name) != names.end()) {
            found.push_back({start + at + layout.counter_value.in(entry), sizeof(uint64_t)});
        }
        at += std::clamp<uint64_t>(layout.counter_length.in(entry), kWord, kMostBytes);
    }
    return found;
}

}  // namespace

void Freeing::choose_signs() {
    names_ = kUnloaded;
    if (what_ == Of::kClasses) {
        return;
    }
    names_ = layout_.version == 8 ? kOldCollectionsOf8 : kOldCollections;
    if (!Sweeps::has_sweeper(layout_)) {
        return;
    }
    if (Sweeps::leave_traces(layout_, memory_)) {
        sweeps_.emplace(layout_, memory_);
    } else {
        names_ = kStops;
    }
}

void Freeing::find_counters() {
    if (names_.empty()) {
        choose_signs();
    }
    statistics_ = read_field(memory_, layout_.counters).value_or(0);
    used_ = read_field(memory_, layout_.counters_used, statistics_).value_or(0);
    counters_ = find_statistics(layout_, memory_, statistics_, used_, names_);
    const uint64_t collector = read_field(memory_, layout_.collector).value_or(0);
    if (names_.data() == kStops) {
        counters_.resize(counters_.size() == names_.size() ? names_.size() : 0);
    } else if (counters_.empty() && collector != 0) {
        // Without statistics, a collection of any kind counts.
        counters_ = {{collector + layout_.collections.offset, layout_.collections.bytes}};
    }
    if (memory_.is_cut_off()) {
        names_ = {};
        counters_.clear();
        sweeps_.reset();
    }
}

std::optional<uint64_t> Freeing::read_sum() {
    // With nothing to go by, anything may happen between two looks.
    uint64_t sum = counters_.empty() ? sum_ + 1 : 0;
    for (const Field& counter : counters_) {
        const std::optional<uint64_t> value = read_field(memory_, counter);
        if (!value) {
            return std::nullopt;
        }
        sum += *value;
    }
    return sum;
}

// It is taken to have gone on as it did: a calm lasts an eighth longer, or twice as long if it has
// never been broken.
bool Freeing::was_calm_until_event() const {
    constexpr uint64_t kCalmPerUnseen = 8;
    const uint64_t unseen_ns = memory_.event_ns() - std::min(memory_.event_ns(), read_ns_);
    return read_ns_ >= (changed_ns_ == 0 ? first_read_ns_ + unseen_ns
                                         : changed_ns_ + kCalmPerUnseen * unseen_ns);
}

bool Freeing::look(bool is_needed) {
    // The JVM adds counters as it starts.
    const uint64_t used =
        statistics_ ? read_field(memory_, layout_.counters_used, statistics_).value_or(used_) : 0;
    if (used != used_ || counters_.empty()) {
        find_counters();
    }
    const uint64_t began_ns = memory_.now_ns();
    if (sweeps_) {
        sweeps_->look(is_needed);
        changed_ns_ = std::max(changed_ns_, sweeps_->freed_until_ns());
    }
    const std::optional<uint64_t> sum = read_sum();
    if (sum ? *sum != sum_ : !was_calm_until_event()) {
        changed_ns_ = counted_ns_ = memory_.now_ns();
        ++changes_;
    }
    looked_ns_ = sum ? began_ns : memory_.event_ns();
    if (sum) {
        sum_ = *sum;
        read_ns_ = began_ns;
        first_read_ns_ = first_read_ns_ ? first_read_ns_ : began_ns;
    }
    return sum.has_value();
}

bool Freeing::may_have_happened() {
    return !look() || changed_ns_ > memory_.event_ns();
}

bool Freeing::may_have_made_way(int64_t hotness) {
    const uint64_t event_ns = memory_.event_ns();
    return !look() || (sweeps_ ? sweeps_->may_have_made_way(hotness, counted_ns_ > event_ns)
                               : changed_ns_ > event_ns);
}

bool Freeing::may_have_happened_since(uint64_t time_ns) {
    look();
    return changed_ns_ > time_ns;
}

}  // namespace erecord::jvm
