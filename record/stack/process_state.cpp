#include "record/stack/process_state.h"

#include <algorithm>

#include "record/model/mapping.h"

namespace erecord {

const LoadedRuntime* ProcessState::interpreter() const {
    const auto found = std::ranges::find_if(runtimes, [](const LoadedRuntime& loaded) {
        return loaded.runtime->description.is_interpreter;
    });
    return found != runtimes.end() ? &*found : nullptr;
}

ecap::RuntimeUse& ProcessState::use_of(const Runtime& runtime) {
    const auto found = std::ranges::find(uses, runtime.description.name, &ecap::RuntimeUse::name);
    return found != uses.end() ? *found : uses.emplace_back(runtime.description.name);
}

bool publish(SourceWalker* walker, const Process& process) {
    if (!walker || process.ended_ns != kForever) {
        return false;
    }
    ProcessState& state = state_of(process);
    WalkPlan plan{.pid = process.pid,
                  .serial = process.serial,
                  .start_time = process.start_time,
                  .exec_id = process.exec_id,
                  .rules_key = state.upload.rules_key,
                  .has_jit = process.anonymous != nullptr};
    if (const LoadedRuntime* interpreter = state.interpreter()) {
        plan.interpreter = interpreter->runtime->description.name;
        plan.interpreter_family = interpreter->family;
    }
    for (const LoadedRuntime& loaded : state.runtimes) {
        loaded.instance->describe(plan);
    }
    plan.labels.assign(state.labels.layout);
    state.is_known_to_have_stage = !plan.interpreter.empty();
    return walker->publish(plan);
}

}  // namespace erecord
