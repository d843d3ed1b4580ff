#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "record/stack/runtime/node/body.h"

namespace erecord::node {

// Gives a body one site for each line of each call that it inlines.
class BodyMaker {
public:
    explicit BodyMaker(const NamedFrame* function, Body::Kind kind = Body::Kind::kScript)
        : body_(Body::named(kind, function)) {}

    // Empty where it is nested deeper than V8 inlines, or there are too many.
    std::optional<uint32_t> site(const NamedFrame* function, uint32_t line, uint32_t caller);
    uint32_t without_line(uint32_t index);
    // The innermost call that both are in, with their line if they have the same.
    uint32_t common_site(uint32_t one, uint32_t other);

    // The calls of the sites so far are the true ones.
    void note_known_calls();
    // `call` if it is known to call that. Else the only line of its function that is, or no line.
    uint32_t known_call(uint32_t call, const NamedFrame* callee);

    // In the order of their offsets.
    void place(uint64_t offset, uint32_t site) { body_.places.add(offset, site); }

    Body finish();

private:
    uint32_t depth_of(uint32_t site) const;

    Body body_;
    std::map<std::tuple<const NamedFrame*, uint32_t, uint32_t>, uint32_t> indexes_;
    // By the calling function, its own caller, and the callee.
    std::map<std::tuple<const NamedFrame*, uint32_t, const NamedFrame*>, std::set<uint32_t>>
        known_calls_;
};

}  // namespace erecord::node
