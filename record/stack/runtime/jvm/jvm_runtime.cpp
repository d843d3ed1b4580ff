#include "record/stack/runtime/jvm/jvm_runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/text.h"
#include "record/process/binary.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/jvm/stepper.h"
#include "record/stack/runtime/jvm/vm_tables.h"
#include "record/stack/runtime/ports.h"
#include "record/stack/unwind/row_source.h"
#include "record/system/clock.h"

namespace erecord::jvm {
namespace {

constexpr std::string_view kName = "jvm";
constexpr std::string_view kVersions = "8 to 25";

class JvmInstance final : public Instance {
public:
    JvmInstance(const TableExports& exports, const Port& port, const InstanceContext& context)
        : exports_(exports), port_(port), context_(context) {
        // For one that already runs, so that what it frees from now on shows.
        if (!context.is_forked && read_layout().lacking.empty() && vm_->has_started()) {
            vm_->unloading.look();
            vm_->code_freeing.look();
        } else {
            vm_.reset();
        }
    }

    // A process has one stage in BPF, and an interpreter needs it more.
    void describe(WalkPlan& plan) const override {
        if (!vm_ || !plan.interpreter.empty()) {
            return;
        }
        const Layout& known = vm_->layout;
        jvm_layout layout = vm_->virtual_threads.for_kernel().value_or(jvm_layout{});
        if (context_.wants_locks && known.pending_monitor &&
            known.thread_stack_size.offset == known.thread_stack_end.offset + kWord) {
            layout.thread_stack_end = known.thread_stack_end.offset;
            layout.thread_monitor = known.pending_monitor.offset;
        }
        if (layout.thread_stack_end != 0) {
            plan.interpreter = kName;
            plan.interpreter_layout.assign(layout);
        }
    }
    bool take_news() override {
        return vm_ && (std::exchange(has_new_layout_, false) || vm_->virtual_threads.take_news());
    }

    void amend(ecap::RuntimeUse& use) override {
        if (use.version.empty()) {
            use.version = release_;
        }
        use.is_supported = !is_unknown_;
    }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& code, Cursor& cursor) override {
        // A change that is noticed late casts doubt on the events in between.
        if (vm_ && vm_->has_started()) {
            vm_->code_freeing.count();
        }
        if (!frame.mapping->binary->is_anonymous()) {
            return std::nullopt;
        }
        if (!vm_ || !vm_->has_started()) {
            follow_start();
        }
        if (!vm_ || !vm_->has_started() || !vm_->code.contains(frame.address)) {
            return std::nullopt;
        }
        return stepper_->step(code, cursor);
    }

private:
    Layout read_layout() {
        Layout layout = Layout::of(VmTables::read(context_.memory, exports_, context_.load_bias),
                                   context_.memory);
        release_ = layout.release;
        if (layout.lacking.empty()) {
            vm_.emplace(layout, context_.memory, context_.names);
            stepper_ = std::make_unique<Stepper>(*vm_, port_);
            vm_->follow_start();
            has_new_layout_ = context_.wants_locks;
        }
        return layout;
    }

    // Its code runs, so its tables are filled in by now.
    void follow_start() {
        // An interpreter is generated in milliseconds.
        constexpr uint64_t kLongestStartNs = 10 * kSecond;
        TargetMemory& memory = context_.memory;
        if (is_unknown_ || tried_ns_ > memory.event_ns()) {
            return;
        }
        tried_ns_ = memory.now_ns();
        if (!vm_) {
            if (const Layout layout = read_layout(); !vm_) {
                give_up(layout, layout.lacking);
            }
        } else if (vm_->follow_start(); !vm_->has_started() && vm_->code.has_heaps()) {
            starting_since_ns_ = starting_since_ns_ ? starting_since_ns_ : tried_ns_;
            if (tried_ns_ > starting_since_ns_ + kLongestStartNs) {
                give_up(vm_->layout, "a known interpreter");
            }
        }
    }

    void give_up(const Layout& layout, std::string_view lacking) {
        // A child may be another program by now.
        is_unknown_ = !context_.is_forked &&
                      context_.memory.load<char>(exports_.begin()->second + context_.load_bias);
        if (is_unknown_) {
            context_.warnings.add(fmt::format(
                "{} is a HotSpot{} whose tables lack {}, so its stacks have only native frames; "
                "erecord knows HotSpot {}",
                ecap::printable(context_.path),
                layout.release.empty() ? "" : " " + ecap::printable(layout.release), lacking,
                kVersions));
        }
    }

    const TableExports& exports_;
    const Port& port_;
    InstanceContext context_;
    std::string release_;
    std::optional<Vm> vm_;
    std::unique_ptr<Stepper> stepper_;
    uint64_t tried_ns_ = 0;
    uint64_t starting_since_ns_ = 0;
    bool is_unknown_ = false;
    bool has_new_layout_ = false;
};

class JvmBuild final : public Build {
public:
    JvmBuild(TableExports exports, const Port& port) : exports_(std::move(exports)), port_(port) {}

    std::unique_ptr<Instance> attach(const InstanceContext& context) const override {
        return std::make_unique<JvmInstance>(exports_, port_, context);
    }

private:
    TableExports exports_;
    const Port& port_;
};

class JvmRuntime final : public Runtime {
public:
    explicit JvmRuntime(std::vector<const Port*> ports)
        : Runtime({.name = std::string(kName),
                   .title = "Java",
                   .versions = fmt::format("{} (HotSpot)", kVersions),
                   .reads_process_to_step = true,
                   .may_have_stage = true}),
          ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        if (!find_export(file.view, "JNI_CreateJavaVM")) {
            return {};
        }
        std::optional<TableExports> exports = find_table_exports(file.view);
        const Port* port = find_port(ports_, file.arch);
        if (!exports || !port) {
            return {.unsupported = !exports ? "a Java VM without HotSpot's tables"
                                   : file.arch.word_bytes == 4 ? "a 32-bit HotSpot"
                                                               : "a HotSpot for another CPU"};
        }
        return {std::make_shared<JvmBuild>(std::move(*exports), *port)};
    }

private:
    std::vector<const Port*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_jvm_runtime(std::vector<const Port*> ports) {
    return std::make_unique<JvmRuntime>(std::move(ports));
}

}  // namespace erecord::jvm
