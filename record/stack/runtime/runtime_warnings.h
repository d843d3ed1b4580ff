#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace erecord {

// Warnings that name a process or a file, of which a machine may have any number.
class RuntimeWarnings {
public:
    void add(std::string warning) {
        if (shown_.size() < kMostShown) {
            shown_.insert(std::move(warning));
        } else {
            has_more_ |= !shown_.contains(warning);
        }
    }

    void append_to(std::vector<std::string>& warnings) const {
        warnings.insert(warnings.end(), shown_.begin(), shown_.end());
        if (has_more_) {
            warnings.emplace_back("further warnings about runtimes and perf maps are left out");
        }
    }

private:
    static constexpr size_t kMostShown = 16;

    std::set<std::string> shown_;
    bool has_more_ = false;
};

}  // namespace erecord
