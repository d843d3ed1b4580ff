#include "record/stack/runtime/name_cache.h"

namespace erecord {
namespace {

// Enough for about 25,000 sampled lines.
constexpr size_t kLargeBytes = 24 << 20;

}  // namespace

size_t NameCache::Hash::operator()(const FrameName& name) const {
    const std::hash<std::string> of_text;
    return mix(mix(of_text(name.function), of_text(name.file)),
               name.line ^ std::hash<const FrameName*>()(name.inlined_into) << 16);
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
                  known->first.mangled.size() + known->first.file.size();
    }
    return &*known;
}

bool NameCache::is_large() const {
    return bytes_ > kLargeBytes;
}

void NameCache::trim(std::span<const NamedFrame* const> in_use) {
    decltype(names_) kept;
    for (const NamedFrame* frame : in_use) {
        for (const FrameName* name = &frame->first; name; name = name->inlined_into) {
            kept.insert(names_.extract(*name));
        }
    }
    codes_ = decltype(codes_)();
    frames_ = decltype(frames_)();
    names_ = std::move(kept);
    bytes_ = 0;
    for (const Subscription::weak_type& subscription : subscriptions_) {
        if (const Subscription drop = subscription.lock()) {
            (*drop)();
        }
    }
}

NameCache::Subscription NameCache::on_trim(std::function<void()> drop) {
    std::erase_if(subscriptions_, [](const auto& other) { return other.expired(); });
    Subscription subscription = std::make_shared<std::function<void()>>(std::move(drop));
    subscriptions_.push_back(subscription);
    return subscription;
}

bool NameCache::is_full() const {
    return bytes_ > 2 * kLargeBytes;
}

}  // namespace erecord
