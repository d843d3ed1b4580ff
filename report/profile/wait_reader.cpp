#include "report/profile/wait_reader.h"

#include <algorithm>

#include "format/capture/wait_end.h"

namespace ereport {
namespace {

// What a thread waits for shows near its leaf, however deep the stack is.
constexpr size_t kMostFramesRead = 256;
// A stripped library's own functions may lie between two that it exports.
constexpr size_t kMostUnnamedBetween = 4;

}  // namespace

const WaitReader::Role& WaitReader::role_of(uint32_t frame) {
    const uint32_t id = profile_.frames[frame].function;
    std::optional<Role>& role = roles_.at(id);
    if (!role) {
        const Function& function = profile_.functions[id];
        const MergedModule& module = profile_.modules[function.module];
        const std::string& name = profile_.texts[function.name];
        const std::string& module_name = profile_.texts[module.name];
        const ecap::ModuleKind kind = module.recorded.kind;
        if (kind == ecap::ModuleKind::kKernel || kind == ecap::ModuleKind::kKernelModule) {
            role = {.kernel_rule = find_kernel_rule(name), .is_kernel = true};
        } else if (kind == ecap::ModuleKind::kInterpreted) {
            role = {.user_rule = find_user_rule(name),
                    .is_interpreted = true,
                    .is_library = is_runtime_library(name, profile_.texts[function.file])};
        } else {
            role = {.user_rule = find_user_rule(name),
                    .global_lock = find_global_lock(module_name),
                    .is_library = is_native_library(name, module_name),
                    .is_condition_call = is_condition_call(name)};
        }
    }
    return *role;
}

void WaitReader::turn_to(uint32_t stack) {
    kernel_rule_ = nullptr;
    user_frames_.clear();
    size_t count = 0;
    for (uint32_t node = stack; node != 0 && count++ < kMostFramesRead;
         node = profile_.nodes[node].parent) {
        root_frame_ = profile_.nodes[node].frame;
        const Role& role = role_of(root_frame_);
        if (role.kernel_rule && (!kernel_rule_ || role.kernel_rule < kernel_rule_)) {
            kernel_rule_ = role.kernel_rule;
        }
        if (!role.is_kernel && profile_.frames[root_frame_].kind != FrameKind::kMarker) {
            user_frames_.push_back(root_frame_);
        }
    }
}

WaitReader::InterpreterWait WaitReader::find_interpreter_wait() {
    const auto caller = std::ranges::find_if(
        user_frames_, [this](uint32_t frame) { return !role_of(frame).is_library; });
    const bool is_on_condition = std::any_of(user_frames_.begin(), caller, [this](uint32_t frame) {
        return role_of(frame).is_condition_call;
    });
    const GlobalLock* lock =
        is_on_condition && caller != user_frames_.end() ? role_of(*caller).global_lock : nullptr;
    if (!lock || !lock->has_other_conditions || caller + 1 == user_frames_.end()) {
        return {.lock = lock, .is_surely_for_lock = lock && !lock->has_other_conditions};
    }
    const auto language = std::find_if(caller, user_frames_.end(), [this](uint32_t frame) {
        return role_of(frame).is_interpreted;
    });
    return {lock, profile_.frames[caller[1]].function,
            language != user_frames_.end() && !role_of(*language).user_rule};
}

// A thread also takes the global lock back within a blocking call, and then by the same function.
void WaitReader::learn_from(uint32_t stack) {
    turn_to(stack);
    if (const InterpreterWait wait = find_interpreter_wait();
        wait.is_surely_for_lock && wait.function != 0) {
        lock_takers_.insert(wait.function);
    }
}

const UserRule* WaitReader::read_user_frames(WaitReading& reading) {
    const auto is_interpreted = [this](uint32_t frame) { return role_of(frame).is_interpreted; };
    // Whatever native code a runtime's language has called, its user wants the place in that.
    const auto first_interpreted = std::ranges::find_if(user_frames_, is_interpreted);
    const bool has_language = first_interpreted != user_frames_.end();
    const UserRule* rule = nullptr;
    auto fallback = has_language ? first_interpreted : user_frames_.begin();
    auto site = user_frames_.end();
    for (auto frame = user_frames_.begin(); frame != user_frames_.end(); ++frame) {
        const Role& role = role_of(*frame);
        const Function& function = profile_.function_of(*frame);
        if (role.user_rule) {
            const bool counts =
                role.user_rule->cause != Cause::kNone && !(rule && rule->traits & UserRule::kFinal);
            rule = counts ? role.user_rule : rule;
            reading.has_own_futex |= (role.user_rule->traits & UserRule::kOwnFutex) != 0;
            fallback = std::max(fallback, frame);
            site = user_frames_.end();
        } else if (!role.is_library && role.is_interpreted == has_language &&
                   (!has_language || function.file != 0 || profile_.frames[*frame].line != 0)) {
            site = std::min(site, frame);
            if (function.has_name() || frame - site >= std::ptrdiff_t{kMostUnnamedBetween}) {
                break;
            }
        }
    }
    site = site != user_frames_.end() ? site : fallback;
    reading.site = site != user_frames_.end() ? *site : root_frame_;
    reading.depth = user_frames_.end() - site;
    return rule;
}

WaitReading WaitReader::read(uint32_t stack, uint32_t flags) {
    turn_to(stack);
    WaitReading reading{.cause = kernel_rule_ ? kernel_rule_->cause : Cause::kOther};
    const UserRule* rule = read_user_frames(reading);
    if (kernel_rule_ && !kernel_rule_->is_vague) {
        return reading;
    }
    const InterpreterWait wait = find_interpreter_wait();
    if (wait.is_surely_for_lock || lock_takers_.contains(wait.function)) {
        reading.global_lock = wait.lock;
        reading.cause = Cause::kLock;
    } else if (flags & ecap::kOnMutex && !(rule && rule->cause == Cause::kPolling)) {
        reading.cause = Cause::kLock;
    } else if (rule) {
        reading.cause = rule->cause;
    } else if (flags & ecap::kOnConnection) {
        reading.cause = Cause::kNetwork;
    }
    return reading;
}

}  // namespace ereport
