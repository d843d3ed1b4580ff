#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "record/stack/runtime/jvm/code_cache.h"
#include "record/stack/runtime/jvm/codelets.h"
#include "record/stack/runtime/jvm/freeing.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/jvm/methods.h"
#include "record/stack/runtime/jvm/scopes.h"
#include "record/stack/runtime/jvm/virtual_threads.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// All that is known of one running JVM, whatever its CPU.
class Vm {
public:
    // The references must outlive it.
    Vm(Layout of, TargetMemory& target, NameCache& cache);
    Vm(const Vm&) = delete;
    Vm& operator=(const Vm&) = delete;

    // Reads what the JVM generates as it starts, if that was not there at the last call.
    void follow_start();
    bool has_started() const { return !codelets_.empty(); }
    // Null outside the interpreter.
    const Codelet* codelet_at(uint64_t address) const;
    bool is_in_interpreter(uint64_t address) const { return interpreter_.contains(address); }
    // Where Java code returns to the native code that called it.
    uint64_t call_stub_return() const { return call_stub_return_; }
    // Empty unless the JVM has a name for a stub that starts there.
    std::string_view stub_at(uint64_t entry);

    const Layout layout;
    TargetMemory& memory;
    NameCache& names;
    Freeing unloading;
    Freeing code_freeing;
    Methods methods;
    CodeCache code;
    Scopes scopes;
    VirtualThreads virtual_threads;
    // Once a walk has met it.
    uint64_t return_barrier = 0;
    // The last event at which a virtual thread was moving its frames to the heap, and where the
    // innermost of them goes on.
    uint64_t yield_ns = 0;
    uint64_t yield_pc = 0;

private:
    std::vector<Codelet> codelets_;
    AddressRange interpreter_;
    uint64_t call_stub_return_ = 0;
    std::map<uint64_t, std::string_view> stubs_;
    uint64_t stubs_read_ns_ = 0;
    NameCache::Subscription on_trim_;
};

}  // namespace erecord::jvm
