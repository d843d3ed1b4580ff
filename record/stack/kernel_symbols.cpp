#include "record/stack/kernel_symbols.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "format/elf/kernel_address.h"
#include "format/elf/module.h"
#include "record/model/kernel_symbol.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// Modules and generated code lie at least this far above the start of the kernel's own text.
constexpr uint64_t kImageBytes = 64 << 20;
constexpr uint64_t kLargestSymbol = 1 << ecap::kKernelSymbolOffsetBits;

}  // namespace

const CodeModule& KernelSymbols::image() {
    if (!image_) {
        const ShortageWatch shortage;
        KernelImage found = host_.kernel_image();
        text_address_ = found.text_address;
        is_restricted_ = text_address_ == 0 && shortage.error_number() == 0;
        image_ = std::make_unique<CodeModule>(
            ecap::Module{ecap::ModuleKind::kKernel, "[kernel]", {std::move(found.build_id)}});
    }
    return *image_;
}

const KernelSymbols::Symbol* KernelSymbols::find(uint64_t address) {
    const auto known = by_end_.upper_bound(address);
    if (known != by_end_.end() && known->second.start <= address) {
        return &known->second;
    }
    const CodeModule& kernel = image();
    std::optional<KernelSymbol> found = host_.kernel_symbol(address);
    // A symbol's size is the distance to the next, so a huge one is a hole in the table.
    if (!found || address - found->start >= found->size ||
        (found->size > kLargestSymbol && !found->name.empty())) {
        return nullptr;
    }
    if (found->name.starts_with("bpf_prog_") || found->name.starts_with("bpf_trampoline_")) {
        const bool is_in_image = text_address_ && address - text_address_ < kImageBytes;
        found->module = is_in_image ? found->module : "bpf";
    }
    const bool has_offset =
        found->module.empty() && text_address_ && address - text_address_ < kImageBytes;
    const Symbol symbol{
        .start = found->start,
        .module = has_offset || (found->module.empty() && !text_address_)
                      ? &kernel
                      : &modules_.current(found->module.empty() ? "kernel" : found->module),
        // Elsewhere the address is opaque, and the same for the same name on any machine.
        .frame_address = has_offset            ? found->start - text_address_
                         : found->name.empty() ? 0
                                               : ecap::kernel_symbol_address(found->name),
        // The reader drops suffixes such as .isra.0, and demangles Rust.
        .name = {.mangled = found->name},
        .is_permanent = found->module.empty(),
        .is_interrupt_entry = !arch_.interrupt_entry_prefix.empty() &&
                              found->name.starts_with(arch_.interrupt_entry_prefix),
        .is_thunk = std::ranges::any_of(
            arch_.kernel_thunk_words,
            [&](std::string_view word) { return found->name.find(word) != std::string::npos; }),
    };
    has_transient_symbols_ |= !symbol.is_permanent;
    return &by_end_.try_emplace(found->start + found->size, symbol).first->second;
}

bool KernelSymbols::has_changed_since(uint64_t address, uint64_t time_ns) const {
    return std::ranges::any_of(changes_, [=](const ProcessEvent& change) {
        return change.time_ns >= time_ns && address >= change.range.start &&
               address < change.range.end;
    });
}

// In a thunk the kernel's unwinder may give up, or take the function that is next for a caller.
bool KernelSymbols::has_lost_callers(std::span<const uint64_t> callers) {
    const Symbol* first = callers.empty() ? nullptr : find(callers[0]);
    return callers.empty() || (first && first->start == callers[0]);
}

// Once the leaf has a frame, its return address is the first of `callers`. After its first call,
// the link register points into the leaf itself.
bool KernelSymbols::is_skipped_caller(uint64_t link, uint64_t leaf,
                                      std::span<const uint64_t> callers) {
    const Symbol* symbol = callers.empty() || callers[0] != link ? find(link - 1) : nullptr;
    return symbol && symbol != find(leaf);
}

void KernelSymbols::resolve(std::span<const uint64_t> addresses, uint64_t time_ns,
                            std::vector<Frame>& frames) {
    bool is_exact = true;
    for (size_t index = 0; index < addresses.size(); ++index) {
        uint64_t address = addresses[index];
        if (index == 1 && arch_.has_link_register() && address % 2 != 0) {
            // The kernel's addresses have ones where a signature may be.
            address = (address - 1) | ~arch_.address_mask;
            if (!is_skipped_caller(address, addresses[0], addresses.subspan(2))) {
                continue;
            }
            is_exact = false;
        }
        address -= !is_exact;
        const Symbol* symbol = find(address);
        if (symbol && symbol->start <= address &&
            (symbol->is_permanent || (!has_changed_since(address, time_ns) &&
                                      modules_.has_stayed(*symbol->module, time_ns)))) {
            frames.push_back({symbol->module, symbol->frame_address + (address - symbol->start),
                              symbol->known_name()});
        } else {
            frames.push_back({&unknown_code_, 0});
        }
        if (is_exact && symbol && symbol->is_thunk &&
            has_lost_callers(addresses.subspan(index + 1))) {
            return frames.push_back({&unknown_code_, 0});
        }
        is_exact = symbol && symbol->is_interrupt_entry;
    }
}

void KernelSymbols::on_change(const ProcessEvent& event) {
    if (event.kind == ProcessEvent::Kind::kGap) {
        changes_.push_back({.time_ns = event.until_ns, .range = {.end = UINT64_MAX}});
        return forget_transient_symbols();
    }
    changes_.push_back(event);
    auto symbol = by_end_.upper_bound(event.range.start);
    while (symbol != by_end_.end() && symbol->second.start < event.range.end) {
        symbol = by_end_.erase(symbol);
    }
}

void KernelSymbols::end_period(uint64_t time_ns) {
    std::erase_if(changes_, [=](const ProcessEvent& change) { return change.time_ns < time_ns; });
    forget_transient_symbols();
}

void KernelSymbols::forget_transient_symbols() {
    if (std::exchange(has_transient_symbols_, false)) {
        std::erase_if(by_end_, [](const auto& entry) { return !entry.second.is_permanent; });
    }
}

}  // namespace erecord
