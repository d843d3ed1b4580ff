#include "record/stack/heap/allocator_probes.h"

#include <elf.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "record/stack/heap/returns.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord {
namespace {

using enum HeapCall;

// Under which a program may have its own copy of jemalloc.
constexpr std::string_view kPrefixes[] = {"", "je_", "_rjem_"};

constexpr std::pair<std::string_view, HeapCall> kFunctions[] = {
    {"malloc", kMalloc},
    {"valloc", kMalloc},
    {"pvalloc", kMalloc},
    {"mallocx", kMalloc},
    {"calloc", kCalloc},
    {"realloc", kRealloc},
    {"rallocx", kRealloc},
    {"memalign", kMemalign},
    {"aligned_alloc", kMemalign},
    {"posix_memalign", kPosixMemalign},
    {"free", kFree},
    {"free_sized", kFree},
    {"free_aligned_sized", kFree},
    {"dallocx", kFree},
    {"sdallocx", kFree},
    {"mmap", kMmap},
    {"mremap", kMremap},
    {"munmap", kMunmap},
};

// The rest of the mangled names of operator new and delete, after "_Znwm" and the like.
constexpr std::string_view kOperatorForms[] = {
    "",  "RKSt9nothrow_t",  "St11align_val_t", "St11align_val_tRKSt9nothrow_t",
    "m", "mSt11align_val_t"};
constexpr std::pair<std::string_view, HeapCall> kOperators[] = {
    {"_Znwm", kMalloc}, {"_Znam", kMalloc}, {"_ZdlPv", kFree}, {"_ZdaPv", kFree}};

class Finder {
public:
    Finder(const ElfCode& file, bool is_program) : file_(file), is_program_(is_program) {}

    std::vector<Probe> find() {
        for (const std::string_view prefix : kPrefixes) {
            if (address_of(std::string(prefix) + "malloc") != 0) {
                for (const auto& [name, call] : kFunctions) {
                    add_entry(std::string(prefix).append(name), call);
                }
            }
        }
        // Beside a C library's allocator, these call its functions.
        if (!calls_.empty() && address_of("__libc_start_main") == 0) {
            add_operators();
        }
        add_returns();
        std::vector<Probe> probes;
        probes.reserve(calls_.size());
        for (const auto& [address, call] : calls_) {
            probes.push_back({address, call, is_stepped(file_.view, file_.arch, address)});
        }
        return probes;
    }

private:
    uint64_t address_of(const std::string& name) const {
        const auto symbol = (is_program_ ? find_symbol : find_export)(file_.view, name);
        return symbol && symbol->type == STT_FUNC ? symbol->address : 0;
    }

    void add_entry(const std::string& name, HeapCall call) {
        if (const uint64_t address = address_of(name)) {
            calls_.try_emplace(address, call);
        }
    }

    void add_operators() {
        for (const auto& [start, call] : kOperators) {
            for (const std::string_view form : kOperatorForms) {
                add_entry(std::string(start).append(form), call);
            }
        }
        add_entry("reallocarray", kReallocarray);
    }

    void add_returns() {
        if (calls_.empty()) {
            return;
        }
        const ReturnFinder returns(file_.view, file_.arch);
        for (const auto& [entry, call] : std::map(calls_)) {
            if (call >= kMmap) {
                calls_.merge(returns.find(entry));
            }
        }
    }

    const ElfCode& file_;
    bool is_program_;
    // By address, as several names may have one.
    std::map<uint64_t, HeapCall> calls_;
};

}  // namespace

std::vector<Probe> find_sampler_probes(const ElfCode& file) {
    const auto sites = find_export(file.view, "erecord_sampler_sites_1");
    return sites ? std::vector{Probe{sites->address, kSampler}} : std::vector<Probe>();
}

std::vector<Probe> find_allocator_probes(const ElfCode& file, bool is_program) {
    return Finder(file, is_program).find();
}

}  // namespace erecord
