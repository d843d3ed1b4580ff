#include "record/system/name_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "format/base/error.h"
#include "record/system/regex_syntax.h"

namespace erecord {
namespace {

using Kind = Regex::Kind;

// Half a MiB, here and in the kernel. A list of names takes about a state a letter.
constexpr size_t kMostStates = 1024;
constexpr size_t kMostSteps = 4096;

ecap::Error too_complex(std::string_view text) {
    return ecap::Error(fmt::format("--name: '{}' is too complex", text),
                       "write a simpler pattern, or record with -a and filter in ereport");
}

// Thompson's automaton, which may be at several of its steps at once.
class Automaton {
public:
    // Sorted. Empty where no match can follow.
    using Places = std::vector<size_t>;

    explicit Automaton(std::string_view text)
        : text_(text), steps_(1), first_(add(parse_name_regex(text), kMatch)) {}

    Places start() const { return settle({first_}, true, false); }

    Places after(const Places& places, size_t byte) const {
        // A match may also begin at the next byte.
        Places next{first_};
        for (const size_t place : places) {
            if (steps_[place].bytes[byte]) {
                next.push_back(steps_[place].next.front());
            }
        }
        return settle(std::move(next), false, false);
    }

    bool matches_at_end(const Places& places, bool is_at_start) const {
        return has_matched(settle(places, is_at_start, true));
    }

    static bool has_matched(const Places& places) {
        return !places.empty() && places.front() == kMatch;
    }

private:
    struct Step {
        // A choice goes on to all of `next` without a byte.
        Kind kind = Kind::kByte;
        std::bitset<256> bytes;
        Places next;
    };
    static constexpr size_t kMatch = 0;

    size_t add_step(Step step) {
        if (steps_.size() == kMostSteps) {
            throw too_complex(text_);
        }
        steps_.push_back(std::move(step));
        return steps_.size() - 1;
    }

    // Returns the first step of `regex`, after which comes `next`.
    size_t add(const Regex& regex, size_t next) {
        if (regex.kind == Kind::kRepetition) {
            return add_repetition(regex, next);
        }
        if (regex.kind == Kind::kSequence) {
            for (size_t left = regex.parts.size(); left != 0; --left) {
                next = add(regex.parts[left - 1], next);
            }
            return next;
        }
        Step step{regex.kind, regex.bytes};
        for (const Regex& alternative : regex.parts) {
            step.next.push_back(add(alternative, next));
        }
        if (regex.parts.empty()) {
            step.next = {next};
        }
        return add_step(std::move(step));
    }

    size_t add_repetition(const Regex& regex, size_t next) {
        size_t first = add_step({.kind = Kind::kChoice, .next = {next}});
        // No name is long enough to tell such a bound from none.
        if (regex.most >= kLongestName) {
            const size_t again = add(regex.parts.front(), first);
            steps_[first].next.push_back(again);
        } else {
            for (size_t count = regex.least; count < regex.most; ++count) {
                first = add_step(
                    {.kind = Kind::kChoice, .next = {add(regex.parts.front(), first), next}});
            }
        }
        for (size_t count = 0; count < regex.least; ++count) {
            first = add(regex.parts.front(), first);
        }
        return first;
    }

    // Takes every step that needs no byte.
    Places settle(Places unvisited, bool is_at_start, bool is_at_end) const {
        std::vector<bool> is_visited(steps_.size());
        Places settled;
        while (!unvisited.empty()) {
            const size_t place = unvisited.back();
            unvisited.pop_back();
            if (is_visited[place]) {
                continue;
            }
            is_visited[place] = true;
            const Step& step = steps_[place];
            if (step.kind == Kind::kByte || (step.kind == Kind::kEnd && !is_at_end)) {
                settled.push_back(place);
            } else if (step.kind != Kind::kStart || is_at_start) {
                unvisited.insert(unvisited.end(), step.next.begin(), step.next.end());
            }
        }
        std::ranges::sort(settled);
        return settled;
    }

    std::string_view text_;
    std::vector<Step> steps_;
    size_t first_;
};

}  // namespace

// A state for each set of places that the automaton can be in.
NamePattern::NamePattern(std::string text) : text_(std::move(text)), states_(kFirstState) {
    states_[kMatches].fill(kMatches);
    const Automaton automaton(text_);
    std::vector<Automaton::Places> places_of(kFirstState);
    places_of.push_back(automaton.start());
    std::map<Automaton::Places, uint16_t> numbers{{{}, kFails}};
    const auto number_of = [&](const Automaton::Places& places) {
        if (Automaton::has_matched(places)) {
            return kMatches;
        }
        const auto [entry, is_new] = numbers.emplace(places, places_of.size());
        if (is_new) {
            places_of.push_back(places);
        }
        return entry->second;
    };
    while (states_.size() < places_of.size()) {
        if (places_of.size() > kMostStates) {
            throw too_complex(text_);
        }
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): number_of grows the list.
        const Automaton::Places places = places_of[states_.size()];
        State state{automaton.matches_at_end(places, states_.size() == kFirstState) ? kMatches
                                                                                    : kFails};
        for (size_t byte = 1; byte < state.size(); ++byte) {
            state[byte] =
                number_of(Automaton::has_matched(places) ? places : automaton.after(places, byte));
        }
        states_.push_back(state);
    }
}

bool NamePattern::matches(std::string_view name) const {
    uint16_t state = kFirstState;
    for (const unsigned char byte : name.substr(0, kLongestName)) {
        state = states_[state][byte];
    }
    return states_[state][0] == kMatches;
}

}  // namespace erecord
