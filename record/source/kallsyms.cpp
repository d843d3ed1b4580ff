#include "record/source/kallsyms.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <string_view>

#include "record/system/files.h"
#include "record/system/reserves.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// Each module's name and address, without the use counts that change all the time.
std::string loaded_modules() {
    const std::string text = read_file("/proc/modules").value_or("");
    std::string modules;
    for (size_t start = 0, end = 0; (end = text.find('\n', start)) != text.npos; start = end + 1) {
        const std::string line = text.substr(start, end - start);
        modules += line.substr(0, line.find(' ')) + line.substr(line.rfind(" 0x") + 1);
    }
    return modules;
}

}  // namespace

void Kallsyms::load() {
    is_loaded_ = true;
    modules_ = loaded_modules();
    text_.clear();
    entries_.clear();
    const SpareDescriptors spare;
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path_.c_str(), "re"), std::fclose);
    if (!file && note_shortage(errno)) {
        // No list of modules reads like this, so the next refresh tries again.
        modules_ = "?";
    }
    char buffer[1024];
    while (file && std::fgets(buffer, sizeof(buffer), file.get())) {
        // "ffffffff81000000 T name\t[module]"
        const std::string_view line(buffer);
        uint64_t address = 0;
        const std::string_view rest(std::from_chars(line.begin(), line.end(), address, 16).ptr,
                                    line.end());
        if (rest.ends_with(" _text\n") || rest.ends_with(" _stext\n") ||
            rest.ends_with(" _etext\n")) {
            const std::string_view name = rest.substr(rest.rfind(' ') + 1);
            landmarks_[std::string(name.substr(0, name.size() - 1))] = address;
        }
        if (address != 0 && rest.size() > 3 &&
            std::string_view("tTwW").find(rest[1]) != rest.npos) {
            entries_.push_back({address, static_cast<uint32_t>(text_.size())});
            text_ += rest.substr(3);
        }
    }
    std::ranges::stable_sort(entries_, {}, &Entry::address);
    const auto are_aliases = [](Entry left, Entry right) { return left.address == right.address; };
    entries_.erase(std::unique(entries_.begin(), entries_.end(), are_aliases), entries_.end());
}

void Kallsyms::refresh() {
    is_loaded_ = is_loaded_ && loaded_modules() == modules_;
}

KernelSymbol Kallsyms::to_symbol(const Entry& entry) const {
    const std::string_view line(&text_[entry.name], text_.find('\n', entry.name) - entry.name);
    const size_t tab = std::min(line.find("\t["), line.size());
    const std::string_view module = line.substr(std::min(tab + 2, line.size()));
    return {std::string(line.substr(0, tab)), std::string(module.substr(0, module.find(']'))),
            entry.address};
}

uint64_t Kallsyms::address_of(std::string_view name) {
    if (!is_loaded_) {
        load();
    }
    const auto found = landmarks_.find(name);
    return found != landmarks_.end() ? found->second : 0;
}

std::optional<KernelSymbol> Kallsyms::find(uint64_t address) {
    if (!is_loaded_) {
        load();
    }
    const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
    if (next == entries_.begin() || next == entries_.end()) {
        return std::nullopt;
    }
    KernelSymbol symbol = to_symbol(next[-1]);
    symbol.size = next->address - symbol.start;
    // The file gives no sizes. Past a module's last symbol, or where BPF programs come and go,
    // anything may lie.
    const bool is_bounded = symbol.module == to_symbol(*next).module && symbol.module != "bpf" &&
                            !symbol.module.starts_with("__builtin") && symbol.name != "_etext";
    return is_bounded ? std::optional(symbol) : std::nullopt;
}

std::optional<KernelSymbol> Kallsyms::find_current(uint64_t address) {
    if (const auto symbol = find(address); symbol && !symbol->module.empty()) {
        refresh();
    }
    return find(address);
}

}  // namespace erecord
