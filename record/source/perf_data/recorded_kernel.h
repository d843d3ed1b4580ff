#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "format/perf_data/description.h"
#include "format/perf_data/records.h"
#include "record/model/kernel_symbol.h"
#include "record/process/host.h"
#include "record/source/kallsyms.h"

namespace erecord {

// The kernel that a perf.data was recorded on. The file has its addresses but not its names, which
// come from a list of symbols of the same build: this machine's, or a copy that perf has made.
class RecordedKernel {
public:
    // `folder` is the perf.data, where that is one. The references must outlive it.
    RecordedKernel(const ecap::perf::Description& file, std::string folder, Host& here)
        : file_(file), folder_(std::move(folder)), here_(here) {}

    void on_map(const ecap::perf::Map& map, std::string build_id);
    // Code that the kernel has made, such as a BPF program. Without a name, it is gone.
    void on_generated(uint64_t start, uint64_t bytes, std::string_view name);

    KernelImage image();
    std::optional<KernelSymbol> symbol(uint64_t address);
    std::string module_build_id(const std::string& name) const;
    // Whether this machine runs the same build.
    bool is_running();

private:
    struct Module {
        std::string name;
        std::string build_id;
        uint64_t start = 0;
    };

    void find_names();
    bool is_same_boot(Kallsyms& running) const;
    std::optional<KernelSymbol> symbol_in(const Module& module, uint64_t end, uint64_t address);

    const ecap::perf::Description& file_;
    std::string folder_;
    Host& here_;

    // perf tells where the kernel lay by the address of one symbol.
    std::string landmark_;
    uint64_t landmark_address_ = 0;
    uint64_t end_ = 0;
    KernelImage image_;

    bool has_looked_ = false;
    bool is_running_ = false;
    std::optional<Kallsyms> names_;
    // From an address of the recording to the same place in that list.
    uint64_t shift_ = 0;
    bool lists_same_modules_ = false;

    // Both by their end.
    std::map<uint64_t, Module> modules_;
    std::map<uint64_t, KernelSymbol> generated_;
};

}  // namespace erecord
