#include "report/annotate/function_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/elf/source_names.h"
#include "report/annotate/bare_name.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

constexpr size_t kMostCandidates = 8;
constexpr size_t kLongestCompared = 64;

// Whether `typed` is `name` without some of its namespaces, packages or classes.
bool is_ending_of(std::string_view name, std::string_view typed) {
    return name.ends_with(typed) &&
           (name.size() == typed.size() ||
            std::string_view(":./\\#").find(name[name.size() - typed.size() - 1]) != name.npos);
}

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> costs(to.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : from) {
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= to.size(); ++i) {
            const size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = std::exchange(costs[i], std::min({changed, costs[i] + 1, costs[i - 1] + 1}));
        }
    }
    return costs.back();
}

bool looks_like(const std::string& name, const std::string& typed) {
    const std::string wanted = ecap::lower_case(without_arguments(typed));
    const std::string bare = ecap::lower_case(without_arguments(name));
    const std::string last = bare.substr(bare.find_last_of(":./\\#") + 1);
    const auto is_near = [&](const std::string& other) {
        return std::max(other.size(), wanted.size()) <= kLongestCompared &&
               edit_distance(other, wanted) <= (wanted.size() > 3 ? 2 : 1);
    };
    return bare.find(wanted) != bare.npos || is_near(bare) || is_near(last);
}

class Chooser {
public:
    using Ids = std::vector<uint32_t>;

    Chooser(const Profile& profile, const Groups& functions,
            const std::vector<SelfAndTotal>& totals)
        : profile_(profile),
          functions_(functions),
          totals_(totals),
          sampled_(ids_between(1, functions.size())) {
        std::erase_if(sampled_, [&](uint32_t id) { return totals[id].total.empty(); });
        std::ranges::stable_sort(sampled_, std::greater(),
                                 [&](uint32_t id) { return totals[id].total.amount; });
    }

    Ids choose(const std::string& typed, const std::string& place) const {
        const Ids named = first_that_fit(typed);
        if (named.empty()) {
            throw unknown_name(typed);
        }
        Ids chosen = named;
        std::erase_if(chosen, [&](uint32_t id) { return !is_in(id, place); });
        if (chosen.empty()) {
            throw ecap::Error(fmt::format("'{}' has no samples in a module '{}'", typed, place),
                              "there are " + list(named, Wording::kWithPlace));
        }
        const auto has_first_name = [&](uint32_t id) { return name_of(id) == name_of(chosen[0]); };
        if (!std::ranges::all_of(chosen, has_first_name)) {
            throw ecap::Error(fmt::format("'{}' may be one of several functions", typed),
                              "name one of " + list(chosen, Wording::kWhole));
        }
        return chosen;
    }

private:
    enum class Wording { kShort, kWhole, kWithPlace };

    const std::string& name_of(uint32_t id) const { return profile_.texts[functions_[id].name]; }

    bool is_in(uint32_t id, const std::string& place) const {
        const Group& group = functions_[id];
        const std::string& path =
            profile_.texts[group.file != 0 ? group.file : profile_.modules[group.module].path];
        return place.empty() || is_ending_of(path, place) ||
               ecap::file_name_of(path).starts_with(place + '.');
    }

    Ids with_name(const std::function<bool(const std::string&)>& fits) const {
        Ids ids = sampled_;
        std::erase_if(ids, [&](uint32_t id) { return !fits(name_of(id)); });
        return ids;
    }

    Ids with_symbol(const std::string& typed) const {
        std::set<uint32_t> found;
        for (uint32_t frame = 1; frame < profile_.frames.size(); ++frame) {
            if (ecap::without_clone_suffixes(profile_.texts[profile_.function_of(frame).mangled]) ==
                ecap::without_clone_suffixes(typed)) {
                found.insert(functions_.members()[frame]);
            }
        }
        Ids ids = sampled_;
        std::erase_if(ids, [&](uint32_t id) { return !found.contains(id); });
        return ids;
    }

    // From the strictest reading of the name to the loosest.
    Ids first_that_fit(const std::string& typed) const {
        Ids ids = with_name([&](const std::string& name) { return name == typed; });
        if (ids.empty()) {
            ids = with_symbol(typed);
        }
        if (ids.empty()) {
            ids = with_name(
                [&](const std::string& name) { return without_arguments(name) == typed; });
        }
        if (ids.empty()) {
            ids = with_name([&](const std::string& name) {
                return is_ending_of(name, typed) || is_ending_of(without_arguments(name), typed);
            });
        }
        return ids;
    }

    std::string list(const Ids& ids, Wording wording) const {
        std::string text;
        for (const uint32_t id : std::span(ids).first(std::min(ids.size(), kMostCandidates))) {
            const std::string& name = name_of(id);
            text += fmt::format("{}'{}'{} ({})", text.empty() ? "" : ", ",
                                wording == Wording::kShort && name.size() > kLongestCompared
                                    ? without_arguments(name)
                                    : name,
                                wording == Wording::kWithPlace ? " in " + functions_.place(id) : "",
                                format_share(totals_[id].total.amount, profile_.total.amount));
        }
        return ids.size() > kMostCandidates
                   ? fmt::format("{} and {} more", text, ids.size() - kMostCandidates)
                   : text;
    }

    ecap::Error unknown_name(const std::string& typed) const {
        const std::string message = fmt::format("no sample is in a function '{}'", typed);
        if (sampled_.empty()) {
            return ecap::Error(message, "there are no samples at all, or the filters keep none");
        }
        const Ids alike =
            with_name([&](const std::string& name) { return looks_like(name, typed); });
        if (!alike.empty()) {
            return ecap::Error(message, "similar are " + list(alike, Wording::kShort));
        }
        Ids hottest = sampled_;
        std::ranges::stable_sort(hottest, std::greater(),
                                 [&](uint32_t id) { return totals_[id].self.amount; });
        return ecap::Error(message, "the hottest are " + list(hottest, Wording::kShort));
    }

    const Profile& profile_;
    const Groups& functions_;
    const std::vector<SelfAndTotal>& totals_;
    Ids sampled_;
};

}  // namespace

std::vector<uint32_t> choose_functions(const Profile& profile, const Groups& functions,
                                       const std::vector<SelfAndTotal>& totals,
                                       const std::string& typed, const std::string& place) {
    return Chooser(profile, functions, totals).choose(typed, place);
}

}  // namespace ereport
