#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/model/kernel_symbol.h"

namespace erecord {

// The kernel's symbols from /proc/kallsyms, for when no BPF program can ask. Read on first use.
class Kallsyms {
public:
    Kallsyms() = default;
    // From a copy of that file.
    explicit Kallsyms(std::string path) : path_(std::move(path)) {}

    // Of _text, _stext or _etext; 0 where it lacks that.
    uint64_t address_of(std::string_view name);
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

    std::string path_ = "/proc/kallsyms";
    bool is_loaded_ = false;
    std::string modules_;
    // "name[\t[module]]\n" for each entry.
    std::string text_;
    std::vector<Entry> entries_;
    std::map<std::string, uint64_t, std::less<>> landmarks_;
};

}  // namespace erecord
