#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "record/system/files.h"

namespace erecord {

// A view of the text of /proc/PID/stat. It allocates nothing.
class StatLine {
public:
    // As proc(5) numbers them.
    enum Field {
        kPid = 1,
        kName = 2,
        kState = 3,
        kParent = 4,
        kFlags = 9,
        kUser = 14,
        kKernel = 15,
        kChildrensUser = 16,
        kChildrensKernel = 17,
        kPriority = 18,
        kThreads = 20,
        kStart = 22,
        kResidentPages = 24,
        kStackEnd = 28,
        kCpu = 39
    };

    explicit StatLine(std::string_view text) {
        // The name may hold anything, but is followed only by the state and numbers.
        const size_t name_end = text.rfind(") ");
        if (name_end == std::string_view::npos) {
            return;
        }
        fields_[kName] = text.substr(0, name_end);
        fields_[kPid] = take_until(fields_[kName], '(');
        text.remove_prefix(name_end + 2);
        for (size_t field = kState; field < fields_.size(); ++field) {
            fields_[field] = take_until(text, ' ');
        }
    }

    bool is_valid() const { return !fields_[kState].empty(); }
    std::string_view text(Field field) const { return fields_[field]; }
    uint64_t number(Field field) const { return to_number(fields_[field]); }

private:
    std::array<std::string_view, kCpu + 1> fields_;
};

}  // namespace erecord
