#include "record/stack/runtime_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "format/base/text.h"
#include "format/elf/elf_view.h"
#include "format/elf/module.h"
#include "record/process/elf_image.h"
#include "record/process/load_bias.h"
#include "record/stack/unwind/arch.h"
#include "record/system/shortage_watch.h"

namespace erecord {

namespace {

bool is_loaded_in(const Snapshot& snapshot, const LoadedRuntime& loaded) {
    return snapshot.ranges.empty() ||
           std::ranges::any_of(snapshot.ranges, [&](const MappedRange& range) {
               const Mapping same_file{.start = range.start,
                                       .end = range.end,
                                       .file_offset = range.file_offset,
                                       .binary = loaded.binary};
               return range.path.starts_with(loaded.binary->description().path) &&
                      load_bias_of(same_file) == loaded.load_bias;
           });
}

}  // namespace

RuntimeTracker::RuntimeTracker(const Registry& registry, Host& host, SourceWalker* walker,
                               TargetMemory& memory, NameCache& names, RuntimeWarnings& warnings)
    : registry_(registry),
      host_(host),
      walker_(walker),
      memory_(memory),
      names_(names),
      warnings_(warnings) {}

void RuntimeTracker::on_fork(const Process& parent, const Process& child) {
    const ProcessState& inherited = state_of(parent);
    state_of(child).unexamined = inherited.unexamined;
    state_of(child).uses = inherited.uses;
    for (const LoadedRuntime& loaded : inherited.runtimes) {
        attach(child,
               {loaded.runtime, loaded.binary, loaded.build, loaded.load_bias, loaded.family},
               true);
    }
}

void RuntimeTracker::on_mapping(const Process& process, const Mapping& mapping) {
    std::vector<LoadedRuntime>& runtimes = state_of(process).runtimes;
    // After missed events, a snapshot may show another program. An interpreter's walker finds that
    // out by itself.
    const size_t dropped = std::erase_if(runtimes, [&](const LoadedRuntime& loaded) {
        return loaded.is_in_program && loaded.binary != process.executable &&
               !loaded.runtime->description.is_interpreter;
    });
    adopt_runtimes(process, mapping);
    // At each mapping, since the end of an exec wipes what was published during it.
    if (dropped != 0 || !runtimes.empty()) {
        publish(walker_, process);
    }
}

void RuntimeTracker::examine_again(const PlacedEvent& event, std::span<const UserFrame> frames) {
    const Process& process = *event.process;
    std::set<const Binary*>& unexamined = state_of(process).unexamined;
    if (unexamined.empty()) {
        return;
    }
    for (const UserFrame& frame : frames) {
        if (frame.mapping->binary->image() && frame.mapping->until_ns == kForever &&
            unexamined.erase(frame.mapping->binary.get()) != 0) {
            on_mapping(process, *frame.mapping);
            memory_.turn_to(event);
        }
    }
}

void RuntimeTracker::forget_closed_files() {
    for (auto entry = examined_.begin(); entry != examined_.end();) {
        entry = entry->second.binary.expired() ? examined_.erase(entry) : std::next(entry);
    }
}

const RuntimeTracker::Examined* RuntimeTracker::examine(const std::shared_ptr<Binary>& binary) {
    if (const auto known = examined_.find(binary.get());
        known != examined_.end() && !known->second.binary.expired()) {
        return &known->second;
    }
    const ElfImage* image = binary->image();
    if (!image) {
        return nullptr;
    }
    Examined examined{binary};
    const ecap::ElfView view(image->elf());
    if (const Arch* arch = registry_.find_arch(view.machine())) {
        for (const auto& runtime : registry_.runtimes) {
            Recognition recognition =
                runtime->recognise({image->elf(), view, *arch, binary->description().path});
            if (recognition.build || !recognition.unsupported.empty()) {
                examined.runtimes.push_back({runtime.get(), std::move(recognition)});
            }
        }
    }
    image->release_pages();
    return &examined_.insert_or_assign(binary.get(), std::move(examined)).first->second;
}

void RuntimeTracker::adopt_runtimes(const Process& process, const Mapping& mapping) {
    const Examined* examined = examine(mapping.binary);
    if (!examined) {
        state_of(process).unexamined.insert(mapping.binary.get());
        return;
    }
    for (const Found& found : examined->runtimes) {
        adopt(process, mapping, found);
    }
}

void RuntimeTracker::adopt(const Process& process, const Mapping& mapping, const Found& found) {
    const std::optional<uint64_t> load_bias = load_bias_of(mapping);
    LoadedRuntime loaded{found.runtime, mapping.binary, found.recognition.build,
                         load_bias.value_or(0)};
    if (!load_bias || !make_way(process, loaded)) {
        return;
    }
    const Runtime::Description& known = found.runtime->description;
    const bool lacks_walker = known.is_interpreter && !walker_;
    state_of(process).use_of(*found.runtime) = {known.name, found.recognition.version,
                                                loaded.build && !lacks_walker};
    if (!loaded.build) {
        return warnings_.add(
            fmt::format("{} is {}, so its stacks have only native frames; erecord knows {} {}",
                        ecap::printable(mapping.binary->description().path),
                        found.recognition.unsupported, known.title, known.versions));
    }
    if (lacks_walker) {
        return warnings_.add(known.title +
                             " frames were not taken, so these stacks have only native frames");
    }
    loaded.family = ++last_serial_;
    attach(process, std::move(loaded), false);
}

// A process has each runtime once, and one interpreter. The first stays until it is unloaded.
bool RuntimeTracker::make_way(const Process& process, const LoadedRuntime& newcomer) {
    ProcessState& state = state_of(process);
    const bool is_interpreter = newcomer.runtime->description.is_interpreter;
    const auto first = std::ranges::find_if(state.runtimes, [&](const LoadedRuntime& loaded) {
        return loaded.runtime == newcomer.runtime ||
               (is_interpreter && loaded.runtime->description.is_interpreter);
    });
    if (first == state.runtimes.end()) {
        return true;
    }
    if (first->binary == newcomer.binary && first->load_bias == newcomer.load_bias) {
        return false;
    }
    // No event tells of an munmap.
    const ShortageWatch shortage;
    const bool is_loaded = is_loaded_in(host_.snapshot(process.pid), *first);
    if (shortage.error_number() != 0) {
        state.unexamined.insert(newcomer.binary.get());
        return false;
    }
    if (!is_loaded) {
        state.runtimes.erase(first);
        state.unloaded_ns = is_interpreter ? host_.now_ns() : state.unloaded_ns;
    }
    return !is_loaded;
}

void RuntimeTracker::attach(const Process& process, LoadedRuntime loaded, bool is_forked) {
    loaded.is_in_program = loaded.binary == process.executable;
    memory_.turn_to(process);
    loaded.instance =
        loaded.build->attach({++last_serial_, loaded.family, loaded.load_bias, loaded.is_in_program,
                              is_forked, loaded.binary->description().path, memory_, names_,
                              warnings_, walker_ && walker_->tells_locks()});
    if (!loaded.instance) {
        return;
    }
    if (loaded.runtime->description.reads_process_to_step && !is_forked) {
        const std::optional<ProcessStatus> status = host_.status(process.pid);
        looks_.on_birth(status ? std::max<int64_t>(status->born_ns, 0) : 0);
        looks_.on_doubt(host_.now_ns());
    }
    state_of(process).runtimes.push_back(std::move(loaded));
}

}  // namespace erecord
