#include "record/stack/resolver.h"

#include <algorithm>
#include <ranges>

#include "format/elf/module.h"
#include "record/process/binary.h"
#include "record/stack/process_state.h"
#include "record/stack/unwind/chains.h"
#include "record/stack/unwind/code_view.h"
#include "record/system/clock.h"
#include "record/system/reserves.h"

namespace erecord {

namespace {

constexpr size_t kMostStackIds = 50'000;

}  // namespace

ProcessDescription describe_process(const Process& process, std::string_view name) {
    return {.pid = process.pid,
            .serial = process.serial,
            .name = name,
            .executable = process.executable.get(),
            .cgroup_id = process.cgroup_id,
            .cgroup = process.cgroup.get(),
            .command_line = process.command_line,
            .runtimes = state_of(process).uses};
}

Resolver::Resolver(Settings settings, const EventSource& source, Host& host, BinaryCache& binaries,
                   SourceWalker* walker, NameSink& late_names, uint64_t start_ns)
    : settings_(std::move(settings)),
      host_(host),
      binaries_(binaries),
      walker_(walker),
      analyser_([&source] { return source.is_half_full(); }),
      tables_(
          binaries, analyser_,
          [this](Binary& file) { return settings_.registry.open_table(file, host_, analyser_); }),
      uploader_(settings_.unwind, walker ? walker->kernel() : nullptr, start_ns),
      memory_(host),
      runtimes_(settings_.registry, host, walker, memory_, names_, warnings_),
      runtime_frames_(memory_, names_),
      weaver_(*settings_.arch, tables_),
      perf_maps_(host, late_names, warnings_),
      kernel_symbols_(host, *settings_.arch),
      embedded_names_(settings_.registry, host) {
    if (HeapProber* prober = walker ? walker->prober() : nullptr) {
        heaps_.emplace(settings_.registry.runtimes, *settings_.arch, host, *prober);
    }
    if (!settings_.label_keys.empty()) {
        labels_.emplace(settings_.label_keys, settings_.registry.runtimes, *settings_.arch, host);
    }
}

void Resolver::catch_up() {
    perf_maps_.catch_up();
    if (heaps_) {
        heaps_->publish(host_.now_ns());
    }
}

void Resolver::on_sampling_stopped() {
    perf_maps_.on_sampling_stopped();
    if (heaps_) {
        heaps_->tell_last_ends();
    }
    if (labels_) {
        labels_->on_sampling_stopped();
    }
}

void Resolver::foresee(const std::string& path, uint32_t pid) {
    if (heaps_) {
        heaps_->foresee(path, pid);
    }
}

ResolvedEvent Resolver::resolve(const PlacedEvent& event) {
    ResolvedEvent resolved = find_frames(event, {});
    if (event.is_unfinished) {
        ids_.keep(event, user_frames_, runtime_frames_.found(), resolved.ending);
    }
    return resolved;
}

ResolvedEndedWaits Resolver::resolve(const RawEndedWaits& ended) {
    ResolvedEndedWaits resolved{resolve(ended.waiter), ended.outcome};
    if (ended.waker_stack_id) {
        resolved.waker = resolve(RawCount{ended.waiter.measured, *ended.waker_stack_id});
    }
    if (const Process* process =
            ended.lock_address != 0 ? ids_.process_of(ended.waiter.stack_id) : nullptr) {
        const auto [frame, binary] = state_of(*process).locks.find(
            ended.lock_address, ended.is_runtime_lock, *process, host_);
        resolved.lock = frame;
        if (binary && settings_.embeds_symbols) {
            resolved.lock.name = embedded_names_.find(binary, ecap::FileOffset{frame.address});
        }
    }
    return resolved;
}

std::optional<ResolvedEvent> Resolver::carry_over(uint64_t stack_id) {
    const StackIds::LeftOver* left = ids_.left_over(stack_id);
    return left ? std::optional(find_frames(left->event, left->runtime_frames)) : std::nullopt;
}

ResolvedEvent Resolver::find_frames(const PlacedEvent& event, std::span<const RuntimeFrame> known) {
    if (names_.is_large()) {
        names_.trim(ids_.names_in_use());
    }
    memory_.turn_to(event);
    runtime_frames_.begin(state_of(*event.process), known);
    // The end of an exec wipes what was published during it.
    if (event.is_first && !state_of(*event.process).runtimes.empty()) {
        publish(walker_, *event.process);
    }
    stack_.ending = walk(event);
    // In a breakpoint's trap the thread is past it, whether or not its instruction has been done.
    if (heaps_ && !event.stack.kernel_frames.empty() && !user_frames_.empty() &&
        heaps_->follows_probe(*event.process, *user_frames_[0].mapping, user_frames_[0].address)) {
        user_frames_.resize(1);
        --user_frames_[0].address;
        stack_.ending = Ending::kBadFrame;
    }
    add_native_frames(event);
    const Ending interpreter_ending = add_interpreter_frames(event);
    for (const LoadedRuntime& loaded : state_of(*event.process).runtimes) {
        loaded.instance->amend(state_of(*event.process).use_of(*loaded.runtime));
        if (loaded.instance->take_news()) {
            publish(walker_, *event.process);
        }
    }
    if (!runtime_frames_.found().empty()) {
        RuntimeFrames::drop_hidden(stack_.native);
    }
    mark_gaps();
    ProcessDescription process = describe_process(*event.process, event.process_name);
    process.is_kernel_thread = event.is_kernel_thread;
    // An event that is carried over may be from before a move.
    process.cgroup_id = event.cgroup_id;
    process.cgroup = event.cgroup.get();
    return {.measured = event.measured,
            .process = std::move(process),
            .user_frames = without_probed_frames(event),
            .interpreter_frames = stack_.interpreted,
            .kernel_frames = name_kernel_frames(event),
            .ending = stack_.ending,
            .interpreter_ending = interpreter_ending,
            .was_walked_in_kernel = event.stack_id && !event.stack.copy,
            .stack_number = event.stack_id ? ids_.define(event) : std::nullopt,
            .is_unfinished = event.is_unfinished,
            .labels = read_labels(event)};
}

std::span<const RequestLabels::Label> Resolver::read_labels(const PlacedEvent& event) {
    if (!labels_) {
        return {};
    }
    bool has_news = false;
    const auto labels = labels_->read(event, state_of(*event.process).labels, has_news);
    if (has_news) {
        publish(walker_, *event.process);
    }
    return labels;
}

// Finds the mappings of the frames that the kernel walked, and goes on through the copy.
Ending Resolver::walk(const PlacedEvent& event) {
    Process& process = *event.process;
    ProcessState& state = state_of(process);
    const RawStack& raw = event.stack;
    const uint64_t time_ns = event.measured.time_ns;
    binaries_.begin_turn();
    analyser_.on_sample();
    CodeView code(process, time_ns, tables_, host_);
    user_frames_.clear();
    gaps_.clear();
    const Arch* arch = raw.is_32_bit ? settings_.arch->narrow : settings_.arch;
    if (raw.chain != Chain::kNone && arch) {
        return follow_chain(code, raw, *arch, user_frames_, gaps_);
    }
    const bool may_be_stale = state.upload.may_be_stale(raw.rules_key);
    for (const uint64_t address : raw.user_frames) {
        const Mapping* mapping = code.find(address);
        if (!mapping) {
            return may_be_stale ? Ending::kMappingChanged : Ending::kUnknownMapping;
        }
        user_frames_.push_back({mapping, address});
        // The frame is right, but the kernel found its caller by the rule of what was there before.
        if (may_be_stale && process.space.past().has_ended_by(address, time_ns)) {
            return Ending::kMappingChanged;
        }
    }
    if (!raw.copy) {
        return raw.ending;
    }
    if (!arch) {
        return Ending::kNoUnwindData;
    }
    const Ending ending =
        unwind(code, *raw.copy, *arch, &runtime_frames_, settings_.max_depth, user_frames_);
    if (memory_.was_late() || analyser_.take_sign_of_change() ||
        (ending == Ending::kMappingChanged && !runtime_frames_.found().empty())) {
        runtimes_.looks().on_doubt(host_.now_ns());
    }
    // The kernel cannot walk on where a runtime steps, so such a stack would be copied all the
    // same.
    if (runtime_frames_.found().empty() || ending == Ending::kStackNotCopied ||
        settings_.unwind == UnwindMode::kKernel) {
        uploader_.learn_from(event, *arch, std::span(user_frames_).subspan(raw.user_frames.size()),
                             ending);
    }
    // mremap moves code without an event.
    if (user_frames_.empty() && time_ns > process.snapshot_ns + kSecond) {
        process.relook_ns = 0;
    }
    return ending;
}

void Resolver::add_native_frames(const PlacedEvent& event) {
    const Process& process = *event.process;
    stack_.native.resize(user_frames_.size());
    const Binary* anonymous = process.anonymous.get();
    bool has_jit_frames = false;
    std::ranges::transform(user_frames_, stack_.native.begin(), [&](const UserFrame& frame) {
        has_jit_frames |= frame.mapping->binary.get() == anonymous;
        return Frame{.module = frame.mapping->binary.get(),
                     .address = ecap::raw(frame.mapping->to_file_offset(frame.address)),
                     .mapping = frame.mapping};
    });
    // The sampler's file may be gone by the time of the report.
    const Binary* sampler = heaps_ ? heaps_->sampler_of(process) : nullptr;
    if (settings_.embeds_symbols || (sampler && !event.measured.type->is_probed)) {
        embedded_names_.trim();
        for (Frame& frame : stack_.native) {
            if (!settings_.embeds_symbols && frame.module != sampler) {
                continue;
            }
            binaries_.keep_open(process, *frame.mapping);
            frame.name =
                embedded_names_.find(frame.mapping->binary, ecap::FileOffset{frame.address});
        }
    }
    runtime_frames_.name(stack_.native);
    if (has_jit_frames) {
        perf_maps_.note_frames(event.process, stack_.native);
    }
}

void Resolver::mark_gaps() {
    for (const size_t index : gaps_ | std::views::reverse) {
        stack_.native.insert(stack_.native.begin() + static_cast<ptrdiff_t>(index) + 1,
                             {.module = &gap_module_, .name = &gap_name_});
    }
}

Ending Resolver::add_interpreter_frames(const PlacedEvent& event) {
    const RawStack& raw = event.stack;
    stack_.interpreted.clear();
    runtimes_.examine_again(event, user_frames_);
    const ProcessState& state = state_of(*event.process);
    const LoadedRuntime* interpreter = state.interpreter();
    const bool is_plan_outdated = raw.plan_serial != 0 && raw.plan_serial != event.process->serial;
    if ((is_plan_outdated ||
         raw.was_interpreter_walked != (interpreter || state.is_known_to_have_stage)) &&
        raw.ending != Ending::kNoUserStack) {
        publish(walker_, *event.process);
    }
    look_again_ns_ = raw.quiet_until_ns != 0 ? raw.quiet_until_ns : look_again_ns_;
    if (event.measured.time_ns < state.unloaded_ns || (interpreter && is_plan_outdated)) {
        return Ending::kMappingChanged;
    }
    if (!interpreter) {
        return Ending::kComplete;
    }
    const Ending ending = weaver_.weave(event, *interpreter, user_frames_, stack_);
    if (memory_.had_shortage()) {
        has_stacks_to_name_again_ |= event.stack_id.has_value();
        return Ending::kFileUnreadable;
    }
    return ending;
}

std::span<const Frame> Resolver::without_probed_frames(const PlacedEvent& event) const {
    const std::span<const Frame> frames = stack_.native;
    if (!event.measured.type->is_probed || frames.empty()) {
        return frames;
    }
    const Binary* sampler = heaps_ ? heaps_->sampler_of(*event.process) : nullptr;
    return {std::find_if(frames.begin() + 1, frames.end(),
                         [sampler](const Frame& frame) { return frame.module != sampler; }),
            frames.end()};
}

std::span<const Frame> Resolver::name_kernel_frames(const PlacedEvent& event) {
    kernel_frames_.clear();
    kernel_symbols_.resolve(event.stack.kernel_frames, event.measured.time_ns, kernel_frames_);
    const std::string_view traced = event.measured.type->traced_function;
    if (traced.empty()) {
        return kernel_frames_;
    }
    const auto leaf = std::ranges::find_if(kernel_frames_, [traced](const Frame& frame) {
        return frame.name && frame.name->mangled == traced;
    });
    const std::span frames(leaf == kernel_frames_.end() ? kernel_frames_.begin() : leaf,
                           kernel_frames_.end());
    if (!frames.empty()) {
        frames.front().flags |= event.stack.kernel_leaf_flags;
    }
    return frames;
}

void Resolver::end_period(uint64_t period_start_ns, bool ends_segment) {
    perf_maps_.end_period(ends_segment);
    runtimes_.forget_closed_files();
    memory_.close();
    memory_.renew_allowance();
    has_stacks_to_name_again_ &= !ends_segment;
    can_name_again_ = has_stacks_to_name_again_ && can_open_files();
    ids_.end_period(ends_segment);
    kernel_symbols_.end_period(period_start_ns);
}

uint64_t Resolver::next_look_ns(uint64_t now_ns) {
    const uint64_t for_names = perf_maps_.is_catching_up() ? now_ns
                               : now_ns < look_again_ns_   ? look_again_ns_
                                                           : kForever;
    return std::min({uploader_.next_look_ns(now_ns), runtimes_.looks().next_look_ns(now_ns),
                     for_names, heaps_ ? heaps_->next_look_ns() : kForever});
}

bool Resolver::wants_new_segment() const {
    return ids_.size() > kMostStackIds || can_name_again_;
}

void Resolver::add_warnings(std::vector<std::string>& warnings) const {
    warnings_.append_to(warnings);
    memory_.add_warnings(warnings);
    if (labels_) {
        labels_->add_warnings(warnings);
    }
    if (analyser_.has_fallen_behind()) {
        warnings.emplace_back(
            "code without unwind data came faster than it could be analysed, so some stacks end "
            "there; a lower -F or a longer recording has fewer");
    }
    if (kernel_symbols_.is_restricted()) {
        warnings.emplace_back(
            "the kernel hides its addresses (kernel.kptr_restrict) or lists no _text "
            "(CONFIG_KALLSYMS_ALL), so a vmlinux cannot add lines to kernel frames");
    }
}

void Resolver::on_fork(const Process& parent, Process& child) {
    child.has_jit = parent.has_jit;
    state_of(child).labels = state_of(parent).labels;
    state_of(child).locks = state_of(parent).locks;
    runtimes_.on_fork(parent, child);
    if (heaps_) {
        heaps_->on_fork(parent, child);
    }
    // The kernel passes a plan on to a child by itself.
    if (walker_ && !walker_->kernel() && state_of(parent).is_known_to_have_stage) {
        publish(walker_, child);
    }
}

void Resolver::on_mapping(Process& process, const Mapping& mapping) {
    if (walker_ && walker_->tells_locks()) {
        state_of(process).locks.on_mapping(mapping);
    }
    if (!mapping.binary->is_anonymous()) {
        if (LabelState& state = state_of(process).labels; labels_) {
            labels_->on_mapping(process, mapping, state);
            // At each mapping, since the end of an exec wipes what was published during it.
            if (state.has_labels()) {
                publish(walker_, process);
            }
        }
        runtimes_.on_mapping(process, mapping);
        if (heaps_) {
            heaps_->on_mapping(process, mapping);
        }
    } else {
        // Every process has [vsyscall], in the kernel's half of the addresses.
        if (mapping.start <= INT64_MAX) {
            perf_maps_.on_jit_code(process);
            // Such code can be analysed only while it is there.
            if (!std::exchange(process.has_jit, true)) {
                runtimes_.looks().on_doubt(host_.now_ns());
            }
        }
        bool& is_known = state_of(process).is_known_to_jit;
        is_known = is_known || publish(walker_, process);
    }
    uploader_.on_new_code();
}

void Resolver::on_code_replaced(Process& process) {
    uploader_.retract(process);
}

void Resolver::on_end(Process& process) {
    perf_maps_.on_end(process);
    if (heaps_) {
        heaps_->on_end(process);
    }
    if (walker_) {
        walker_->withdraw(process.pid, process.serial);
    }
}

void Resolver::on_kernel_change(const ProcessEvent& event) {
    kernel_symbols_.on_change(event);
}

}  // namespace erecord
