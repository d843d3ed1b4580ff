#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "format/base/mix.h"
#include "record/model/frame.h"
#include "record/stack/runtime/code_lines.h"
#include "record/stack/runtime/frame_words.h"

namespace erecord {

// A function of an interpreted language, as it was read from a process.
struct Code {
    std::string name;
    std::string file;
    uint32_t first_line = 0;
    CodeLines lines;
    // Frames before this position are in no traceback.
    int32_t first_shown = INT32_MIN;
    // A call starts at this position if it gives all optional arguments, else before it.
    uint32_t last_start = 0;
    // Where in `name` the class belongs, or npos.
    size_t class_place = std::string::npos;
};

// A name, and the address that stands for it in the capture.
using NamedFrame = std::pair<const FrameName, uint64_t>;

// What has been read of all runtimes, in bounded memory.
class NameCache {
public:
    // An Instance's serial, then words of its choice.
    using Key = std::array<uint64_t, 4>;
    struct Hash {
        size_t operator()(const Key& key) const {
            return mix(mix(key[0] << ADDRESS_BITS ^ key[1], key[2]), key[3]);
        }
        size_t operator()(const FrameName& name) const;
    };

    // Each calls `read` for what it does not hold. A failure is not kept: null comes back.
    template <typename Read>
    const Code* code(const Key& key, Read read) {
        if (const auto known = codes_.find(key); known != codes_.end()) {
            return known->second.get();
        }
        std::optional<Code> code = is_full() ? std::nullopt : read();
        return code ? add(key, std::move(*code)) : nullptr;
    }
    template <typename Read>
    const NamedFrame* frame(const Key& key, Read read) {
        if (const auto known = frames_.find(key); known != frames_.end()) {
            return known->second;
        }
        const NamedFrame* frame = is_full() ? nullptr : read();
        if (frame) {
            frames_.emplace(key, frame);
            bytes_ += kEntryBytes;
        }
        return frame;
    }

    const NamedFrame* intern(FrameName name);
    // For what a runtime keeps by itself. It must drop that, and its pointers, at each trim.
    void charge(size_t bytes) { bytes_ += bytes; }
    // `drop` is called for as long as what comes back is held.
    using Subscription = std::shared_ptr<std::function<void()>>;
    [[nodiscard]] Subscription on_trim(std::function<void()> drop);
    // One sample has brought more than any honest program does.
    bool is_full() const;

    bool is_large() const;
    // Starts afresh. Only the pointers `in_use` survive this, and no address is used again.
    void trim(std::span<const NamedFrame* const> in_use);

private:
    static constexpr size_t kEntryBytes = 128;

    const Code* add(const Key& key, Code code);

    tsl::robin_map<Key, std::unique_ptr<Code>, Hash> codes_;
    tsl::robin_map<Key, const NamedFrame*, Hash> frames_;
    std::unordered_map<FrameName, uint64_t, Hash> names_;
    uint64_t last_address_ = 0;
    size_t bytes_ = 0;
    std::vector<Subscription::weak_type> subscriptions_;
};

}  // namespace erecord
