#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/base/runtime_use.h"
#include "format/elf/module.h"
#include "record/model/ending.h"
#include "record/model/frame.h"
#include "record/model/heap_prober.h"
#include "record/model/kernel_walker.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/runtime_warnings.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

class Interpreter;

// A frame of code that a runtime has made or loaded by itself.
struct OwnFrame {
    enum class Kind : uint8_t {
        kMethod,
        // The runtime's own machine code, which counts as native.
        kStub,
        // Left out, as from the runtime's own backtraces.
        kHidden,
    };

    Kind kind = Kind::kMethod;
    // The innermost of the functions that are inlined there. Null where it is not known for sure.
    const NamedFrame* name = nullptr;
    // Set where the walk ends at this frame.
    std::optional<Ending> ending;
};

// A runtime in one process. It may do either of two things, and tell the kernel how to help.
class Instance {
public:
    virtual ~Instance() = default;
    virtual void describe(WalkPlan& /*plan*/) const {}
    // Whether it has found more to `describe` since the last call.
    virtual bool take_news() { return false; }
    // Adds what only the process tells. It is called for each event.
    virtual void amend(ecap::RuntimeUse& /*use*/) {}

    // It steps through its own code inside the native walk: names the frame, and moves `cursor` to
    // the caller unless the walk ends. Empty for code that is not its own. The stack is as it was
    // at the event, but the process's memory is as it is now.
    virtual std::optional<OwnFrame> step(const UserFrame& /*frame*/, CodeView& /*code*/,
                                         Cursor& /*cursor*/) {
        return std::nullopt;
    }
    // Or else it gives a rule, which the kernel can learn too. The frame stays a native one.
    virtual RuleSpan find_rule(const UserFrame& /*frame*/, CodeView& /*code*/,
                               const Cursor& /*cursor*/) {
        return {};
    }
    // It walks a second stack beside that. Not null where its Runtime `is_interpreter`.
    virtual Interpreter* interpreter() { return nullptr; }
};

// The references outlive the Instance.
struct InstanceContext {
    // Tells its entries in `names` from those of others.
    uint64_t serial;
    // The same for a process and those that it forks. They put different things at one address, so
    // they share only code whose fingerprint covers its name and file.
    uint64_t family;
    // Added to a link-time address, it gives the run-time one.
    uint64_t load_bias;
    // The file is the process's program rather than a library.
    bool is_program;
    // It has the file from its parent, and most likely runs another program next.
    bool is_forked;
    // Of the file, for messages.
    const std::string& path;
    // Turned to the process while it attaches, and then to the thread of each event.
    TargetMemory& memory;
    NameCache& names;
    RuntimeWarnings& warnings;
    // The recording asks which of the runtime's own locks a thread is waiting for.
    bool wants_locks = false;
};

// What one file says of the runtime in it, for all processes that map the file. It outlives their
// Instances, and points into no file.
class Build {
public:
    virtual ~Build() = default;
    // Null where there is nothing to do for this process.
    virtual std::unique_ptr<Instance> attach(const InstanceContext& context) const = 0;
};

struct Recognition {
    // Null where the file holds no such runtime, or a version that cannot be read.
    std::shared_ptr<const Build> build;
    // For the second case, what to call it: its title and version, or "a ..." and what is wrong.
    std::string unsupported;
    // As far as the file tells it.
    std::string version;
};

// Names that a file's own tables give its code, for --embed-symbols.
class NameTable {
public:
    virtual ~NameTable() = default;
    virtual std::optional<FrameName> find(ecap::ElfAddress address) const = 0;
};

// Where a garbage collector tells of the blocks that it samples.
struct CollectedHeap {
    // With link-time addresses in the place of file offsets.
    std::vector<Probe> probes;
    int64_t interval_distance = 0;
    // What users must know, or null.
    const char* remark = nullptr;
    EarlierHeap (*read_earlier)(const ElfCode& file, uint64_t load_bias,
                                const ProcessMemory& memory) = nullptr;
};

// A language's runtime, in all its versions.
class Runtime {
public:
    struct Description {
        // Its folder, here and in bpf/runtime, and the language of its frames in a capture.
        std::string name;
        // For messages.
        std::string title;
        // "FIRST to LAST", where only some are known.
        std::string versions;
        // Its frames are on a second stack, which its BPF half walks. A process has one such.
        bool is_interpreter = false;
        // Its Instances `step` by what they read of the process, so its events must not wait long.
        bool reads_process_to_step = false;
        // It is no interpreter, but may `describe` a BPF half that brings memory along.
        bool may_have_stage = false;
    };

    explicit Runtime(Description of)
        : description(std::move(of)),
          language({ecap::ModuleKind::kInterpreted, description.name}),
          stubs({ecap::ModuleKind::kAnonymous, "[" + description.name + " stubs]"}) {}
    virtual ~Runtime() = default;

    // By what the file holds, whatever its name. Every mapped file is asked, so a no must be cheap.
    virtual Recognition recognise(const ElfCode& file) const = 0;

    // Puts its own unwind tables, if the file has any, before the other rows.
    virtual std::unique_ptr<RowSource> add_rows(const ElfCode& /*file*/,
                                                std::unique_ptr<RowSource> others) const {
        return others;
    }
    // Null where the file has none.
    virtual std::unique_ptr<NameTable> open_names(Elf* /*elf*/) const { return nullptr; }
    // For a recording of allocations. As with `recognise`, every mapped file is asked.
    virtual CollectedHeap find_heap(const ElfCode& /*file*/) const { return {}; }
    // Likewise for one of request labels, and only of a program: where its BPF half finds them.
    // 0 where it has none.
    virtual uint64_t find_labels(const ElfCode& /*file*/) const { return 0; }

    const Description description;
    const CodeModule language;
    const CodeModule stubs;
};

}  // namespace erecord
