#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <utility>

#include "format/base/byte_reader.h"
#include "record/model/mapping.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/stack/unwind/rule.h"
#include "record/stack/unwind/unwind_table.h"

namespace erecord {

// A process's code as it was at one moment.
class CodeView {
public:
    CodeView(const Process& process, uint64_t time_ns, UnwindTables& tables, Host& host)
        : process_(process), time_ns_(time_ns), tables_(tables), host_(host) {}

    const Mapping* find(uint64_t address) {
        if (last_ && last_->contains(address)) {
            return last_;
        }
        return last_ = process_.space.find(address, time_ns_);
    }

    // Null for code that has no file, or whose file cannot be read.
    UnwindTable* table(const Mapping& mapping) { return tables_.find(process_, mapping); }

    Inference& inference() { return tables_.inference(); }

    // Null where no file tells a rule for the address.
    const Rule* rule_at(uint64_t address);
    // The same, but null unless it is that of a signal's trampoline.
    const Rule* signal_rule_at(uint64_t address);
    // The machine code from there on, good for as long as this view. JIT code is read from the
    // process as it is now, a few instructions at a time.
    std::string_view bytes_at(uint64_t address);
    // As much as can be read now of the code of that process, from there on.
    std::string read(uint64_t address, size_t bytes) {
        return has_ended() ? "" : host_.read_memory(process_.pid, address, bytes);
    }
    // Code as it was at the sample.
    void remember(uint64_t address, std::string_view bytes) {
        sampled_ = &jit_code_.emplace_front(address, bytes);
    }
    // Of that, from there on. Empty where the sample brought none.
    std::string_view sampled_at(uint64_t address) const {
        return sampled_ ? ecap::slice(sampled_->second, address - sampled_->first) : "";
    }
    // After an exec or exit, the pid's memory is another program's.
    bool has_ended() const { return process_.ended_ns != kForever; }
    uint64_t process_serial() const { return process_.serial; }
    bool has_jit() const { return process_.has_jit; }

private:
    const Process& process_;
    uint64_t time_ns_;
    UnwindTables& tables_;
    Host& host_;
    const Mapping* last_ = nullptr;
    std::forward_list<std::pair<uint64_t, std::string>> jit_code_;
    const std::pair<uint64_t, std::string>* sampled_ = nullptr;
};

}  // namespace erecord
