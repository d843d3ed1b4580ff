#include "record/stack/runtime/node/body.h"

namespace erecord::node {

const NamedFrame* Body::name_site(uint32_t index, NameCache& names) {
    Site& site = sites[index];
    if (!site.name && !names.is_full()) {
        const NamedFrame* caller = site.caller != 0 ? name_site(site.caller, names) : nullptr;
        if (site.caller != 0 && !caller) {
            return nullptr;
        }
        FrameName name = site.function->first;
        name.line = site.line;
        name.inlined_into = caller ? &caller->first : nullptr;
        site.name = names.intern(std::move(name));
    }
    return site.name;
}

size_t Body::memory_bytes() const {
    return sizeof(Body) + sites.capacity() * sizeof(Site) + places.memory_bytes() +
           bytecode.capacity();
}

}  // namespace erecord::node
