#include "record/stack/runtime/name_cache.h"

namespace erecord {
namespace {

// Enough for about 25,000 sampled lines.
constexpr size_t kLargeBytes = 24 << 20;

}  // namespace

size_t NameCache::Hash::operator()(const FrameName& name) const {
    const std::hash<std::string> of_text;
    return mix(mix(of_text(name.function), of_text(name.file)), name.line);
}

const Code* NameCache::add(const Key& key, Code code) {
    bytes_ += kEntryBytes + sizeof(code) + code.name.size() + code.file.size() +
              code.lines.memory_bytes();
    return codes_.emplace(key, std::make_unique<Code>(std::move(code))).first->second.get();
}

const NamedFrame* NameCache::intern(FrameName name) {
    const auto [known, is_new] = names_.try_emplace(std::move(name), last_address_ + 1);
    if (is_new) {
        ++last_address_;
        bytes_ += kEntryBytes + sizeof(NamedFrame) + known->first.function.size() +
                  known->first.file.size();
    }
    return &*known;
}

void NameCache::trim() {
    if (bytes_ > kLargeBytes) {
        codes_ = decltype(codes_)();
        frames_ = decltype(frames_)();
        names_ = decltype(names_)();
        bytes_ = 0;
    }
}

bool NameCache::is_full() const {
    return bytes_ > 2 * kLargeBytes;
}

}  // namespace erecord
