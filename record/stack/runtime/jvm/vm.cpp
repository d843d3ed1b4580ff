#include "record/stack/runtime/jvm/vm.h"

#include <algorithm>
#include <utility>

#include "record/stack/runtime/block_reader.h"
#include "record/system/clock.h"

namespace erecord::jvm {

Vm::Vm(Layout of, TargetMemory& target, NameCache& cache)
    : layout(std::move(of)),
      memory(target),
      names(cache),
      unloading(Freeing::Of::kClasses, layout, memory),
      code_freeing(Freeing::Of::kCode, layout, memory),
      methods(layout, memory, names, unloading),
      code(layout, memory, names, code_freeing),
      scopes(layout, memory, names, methods, code),
      virtual_threads(layout, memory),
      on_trim_(names.on_trim([this] {
          methods.forget();
          code.forget();
      })) {}

void Vm::follow_start() {
    if (has_started() || !code.find_heaps()) {
        return;
    }
    codelets_ = read_codelets(layout, memory);
    if (has_started()) {
        interpreter_ = {codelets_.front().code.start, codelets_.back().code.end};
        call_stub_return_ = read_field(memory, layout.call_stub_return).value_or(0);
    }
}

const Codelet* Vm::codelet_at(uint64_t address) const {
    if (!is_in_interpreter(address)) {
        return nullptr;
    }
    return &*std::ranges::upper_bound(codelets_, address, {},
                                      [](const Codelet& codelet) { return codelet.code.end; });
}

std::string_view Vm::stub_at(uint64_t entry) {
    // The compiler generates some only when it starts.
    if (!stubs_.contains(entry) &&
        memory.event_ns() > stubs_read_ns_ + (stubs_.empty() ? 0 : 10 * kSecond)) {
        stubs_read_ns_ = memory.now_ns();
        BlockReader reader(memory);
        for (const auto& [name, variable] : layout.stub_variables) {
            // Several may share their code, and the shortest name is the most general.
            std::string_view& known = stubs_[reader.number(variable).value_or(0)];
            known = known.empty() || name.size() < known.size() ? name : known;
        }
    }
    const auto stub = stubs_.find(entry);
    return stub != stubs_.end() && entry != 0 ? stub->second : "";
}

}  // namespace erecord::jvm
