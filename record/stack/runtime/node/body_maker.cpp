#include "record/stack/runtime/node/body_maker.h"

#include <vector>

namespace erecord::node {
namespace {

constexpr uint32_t kMostInlineDepth = 100;
constexpr size_t kMostSites = 100'000;

}  // namespace

std::optional<uint32_t> BodyMaker::site(const NamedFrame* function, uint32_t line,
                                        uint32_t caller) {
    if (depth_of(caller) == kMostInlineDepth || body_.sites.size() == kMostSites) {
        return std::nullopt;
    }
    const auto [known, is_new] = indexes_.try_emplace({function, line, caller}, body_.sites.size());
    if (is_new) {
        body_.sites.push_back({function, line, caller});
    }
    return known->second;
}

uint32_t BodyMaker::depth_of(uint32_t site) const {
    uint32_t depth = 0;
    for (; site != 0; site = body_.sites[site].caller) {
        ++depth;
    }
    return depth;
}

uint32_t BodyMaker::common_site(uint32_t one, uint32_t other) {
    const std::vector<Body::Site>& sites = body_.sites;
    // A caller comes before what it inlines.
    while (one != other && (sites[one].caller != sites[other].caller ||
                            sites[one].function != sites[other].function)) {
        uint32_t& later = sites[one].caller > sites[other].caller                  ? one
                          : sites[one].caller < sites[other].caller || other > one ? other
                                                                                   : one;
        later = sites[later].caller;
    }
    return one == other ? one : without_line(one);
}

uint32_t BodyMaker::without_line(uint32_t index) {
    return site(body_.sites[index].function, 0, body_.sites[index].caller).value_or(0);
}

void BodyMaker::note_known_calls() {
    for (const Body::Site& callee : body_.sites) {
        if (callee.caller != 0) {
            const Body::Site& call = body_.sites[callee.caller];
            known_calls_[{call.function, call.caller, callee.function}].insert(callee.caller);
        }
    }
}

uint32_t BodyMaker::known_call(uint32_t call, const NamedFrame* callee) {
    const std::set<uint32_t>& known =
        known_calls_[{body_.sites[call].function, body_.sites[call].caller, callee}];
    return known.contains(call) ? call : known.size() == 1 ? *known.begin() : without_line(call);
}

Body BodyMaker::finish() {
    body_.sites.shrink_to_fit();
    body_.places.shrink_to_fit();
    return std::move(body_);
}

}  // namespace erecord::node
