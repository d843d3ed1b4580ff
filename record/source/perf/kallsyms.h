#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record/model/kernel_symbol.h"

namespace erecord {

// The kernel's symbols from /proc/kallsyms, for when no BPF program can ask. Read on first use.
class Kallsyms {
public:
    std::optional<KernelSymbol> find(uint64_t address);
    // The same, also where another module has taken the place of the one that was there.
    std::optional<KernelSymbol> find_current(uint64_t address);
    // After a `find`, whether the kernel hides its addresses from us.
    bool is_empty() const { return entries_.empty(); }
    // Notices modules that have come or gone.
    void refresh();

private:
    struct Entry {
        uint64_t address;
        // Where its name starts in `text_`.
        uint32_t name;
    };

    void load();
    KernelSymbol to_symbol(const Entry& entry) const;

    bool is_loaded_ = false;
    std::string modules_;
    // "name[\t[module]]\n" for each entry.
    std::string text_;
    std::vector<Entry> entries_;
};

}  // namespace erecord
