#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "record/model/frame.h"
#include "record/model/process_event.h"
#include "record/process/host.h"
#include "record/stack/loaded_modules.h"
#include "record/stack/unwind/arch.h"

namespace erecord {

// Turns kernel addresses into named frames. The frames never reveal where the kernel is loaded.
class KernelSymbols {
public:
    KernelSymbols(Host& host, const Arch& arch) : host_(host), arch_(arch) {}

    // Leaf first. Where the CPU has a link register, that may come second, with its lowest bit set.
    // The frames are good until the next call of any other method.
    void resolve(std::span<const uint64_t> addresses, uint64_t time_ns, std::vector<Frame>& frames);
    // Of kKernelCode, or of kGap: in a gap, any code that can be unloaded may have changed.
    void on_change(const ProcessEvent& event);

    // Forgets what may be unloaded, and the changes before `time_ns`.
    void end_period(uint64_t time_ns);
    // Whether kernel frames were met and the kernel hides its addresses.
    bool is_restricted() const { return is_restricted_; }

private:
    struct Symbol {
        uint64_t start = 0;
        const CodeModule* module = nullptr;
        // What `start` becomes in the capture.
        uint64_t frame_address = 0;
        FrameName name;
        bool is_permanent = false;
        bool is_interrupt_entry = false;
        bool is_thunk = false;

        const FrameName* known_name() const { return name.mangled.empty() ? nullptr : &name; }
    };

    const Symbol* find(uint64_t address);
    bool has_lost_callers(std::span<const uint64_t> callers);
    bool is_skipped_caller(uint64_t link, uint64_t leaf, std::span<const uint64_t> callers);
    const CodeModule& image();
    void forget_transient_symbols();
    bool has_changed_since(uint64_t address, uint64_t time_ns) const;

    Host& host_;
    const Arch& arch_;
    std::unique_ptr<CodeModule> image_;
    uint64_t text_address_ = 0;
    bool is_restricted_ = false;
    LoadedModules modules_{host_};
    const CodeModule& unknown_code_ = modules_.current("kernel");
    std::map<uint64_t, Symbol> by_end_;
    bool has_transient_symbols_ = false;
    std::vector<ProcessEvent> changes_;
};

}  // namespace erecord
