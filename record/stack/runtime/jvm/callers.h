#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <string>

#include "record/model/ending.h"
#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/jvm/port.h"
#include "record/stack/runtime/jvm/vm.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/unwind/look_ahead.h"

namespace erecord::jvm {

struct Caller {
    uint64_t pc = 0;
    uint64_t sp = 0;
    std::optional<uint64_t> bp;
    // It goes on at a handler of an exception, rather than after a call.
    bool is_exact = false;
};

// A return address in a compiled method.
struct CallSite {
    Blob* blob = nullptr;
    // Null where it is hidden.
    const NamedFrame* name = nullptr;
    uint32_t frame_bytes = 0;
    // Otherwise it calls only stubs and native code.
    bool may_call_method = false;
};
using CallSites = tsl::robin_map<uint64_t, CallSite>;

inline Ending ending_for(Doubt doubt) {
    return doubt == Doubt::kReplaced ? Ending::kMappingChanged : Ending::kFileUnreadable;
}

// The way from one frame to its caller.
struct Step {
    Vm& vm;
    const Port& port;
    const Conventions& conventions;
    CallSites& sites;
    CodeView& code;
    Cursor& cursor;

    // Null where it is new, or its code was not there at the event.
    const CallSite* known_site(uint64_t pc) const;

    // Of a frame that starts at `sp` or `bp`. Empty where that was not copied.
    std::optional<Caller> by_size(uint64_t sp, uint64_t frame_bytes) const;
    std::optional<Caller> by_link(uint64_t bp) const;

    // Whether a method, or a stub, could return there. The stack holds many old return addresses,
    // so these can only speak against a caller.
    bool may_call_method(uint64_t pc) const;
    bool may_call_stub(uint64_t pc) const;
    bool goes_by_link(uint64_t pc) const {
        return vm.is_in_interpreter(pc) || pc == vm.call_stub_return();
    }
    std::optional<uint64_t> call_target(uint64_t pc) const {
        return port.call_target(vm.memory, pc);
    }
    // False where it is a compiled method whose frame would end in no return address.
    bool has_own_caller(const Caller& caller) const;

    // Null unless the walk is among the frames that a virtual thread has in the heap.
    const Chunk* chunk() const { return vm.virtual_threads.chunk_of(cursor.stack); }

    // Without a caller the walk ends.
    OwnFrame finish(OwnFrame frame, const std::optional<Caller>& caller) const;
    OwnFrame stub(std::string_view name) const;
    // Where no way was found from a frame.
    Ending dead_end() const;
};

// The instructions that a frame runs next.
class WayOut {
public:
    using Event = LookAhead::Event;

    // A jump out of `bounds` is a tail call, and so counts as a kReturn.
    WayOut(const Step& step, const AddressRange& bounds)
        : step_(step), bounds_(bounds), reader_(step.vm.memory), ahead_(step.cursor) {}

    // After some thousands, all are kDeadEnd.
    Event next();
    // The last step has met a dead end, and gone back to the last branch.
    bool has_turned_back() const { return has_turned_back_; }
    const LookAhead& state() const { return ahead_; }
    std::optional<uint64_t> sp() const { return ahead_.sp(); }

    // With what the instructions so far have saved.
    std::optional<Caller> by_size(std::optional<uint64_t> sp, uint64_t frame_bytes) const;
    // The return address is where a return takes it from, or else in no frame any more.
    std::optional<Caller> by_return() const;
    std::optional<Caller> by_address(std::optional<uint64_t> pc) const;

private:
    const Step& step_;
    AddressRange bounds_;
    BlockReader reader_;
    LookAhead ahead_;
    unsigned steps_ = 0;
    bool has_turned_back_ = false;
};

}  // namespace erecord::jvm
