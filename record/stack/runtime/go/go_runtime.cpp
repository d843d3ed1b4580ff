#include "record/stack/runtime/go/go_runtime.h"

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/base/limits.h"
#include "format/elf/go/go_table.h"
#include "format/elf/module.h"
#include "record/model/frame.h"
#include "record/model/kernel_walker.h"
#include "record/stack/runtime/go/go_heap.h"
#include "record/stack/runtime/go/go_layout.h"
#include "record/stack/runtime/ports.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/rule.h"
#include "record/system/files.h"

namespace erecord::go {

namespace {

// All it does is to let BPF find the goroutines: the rules are those of the file.
class GoInstance final : public Instance {
public:
    explicit GoInstance(const go_layout& layout) : layout_(layout) {}
    void describe(WalkPlan& plan) const override { plan.own_stacks.assign(layout_); }

private:
    go_layout layout_;
};

class GoBuild final : public Build {
public:
    explicit GoBuild(const go_layout& layout) : layout_(layout) {}
    std::unique_ptr<Instance> attach(const InstanceContext& context) const override {
        return context.is_program ? std::make_unique<GoInstance>(layout_) : nullptr;
    }

private:
    go_layout layout_;
};

class GoRows final : public RowSource {
public:
    GoRows(std::unique_ptr<ecap::GoTable> table, const Port& port, std::unique_ptr<RowSource> of_c)
        : table_(std::move(table)), port_(port), of_c_(std::move(of_c)) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        const auto layout = table_->frame_layout(address);
        // Its .debug_frame says no more than its table.
        return layout ? find_row(*layout, address, code.from(ecap::raw(layout->entry)), port_)
                      : of_c_->row_at(address, code);
    }
    bool allows_analysis(ecap::ElfAddress address, const SegmentBytes& code) override {
        return !table_->frame_layout(address) && of_c_->allows_analysis(address, code);
    }

private:
    std::unique_ptr<ecap::GoTable> table_;
    const Port& port_;
    std::unique_ptr<RowSource> of_c_;
};

class GoNames final : public NameTable {
public:
    explicit GoNames(std::unique_ptr<ecap::GoTable> table) : table_(std::move(table)) {}

    std::optional<FrameName> find(ecap::ElfAddress address) const override {
        const std::vector<ecap::GoFrame> frames = table_->frames(address);
        if (frames.empty()) {
            return std::nullopt;
        }
        return FrameName{.function = ecap::limits::cut(frames.back().function),
                         .file = ecap::limits::cut(frames.back().file),
                         .start_line = frames.back().start_line,
                         .line = frames.back().line};
    }

private:
    std::unique_ptr<ecap::GoTable> table_;
};

// From 1.18 on, it opens the build's information.
std::string version_of(const ecap::ElfView& elf) {
    constexpr size_t kHeaderBytes = 32;
    const ecap::ElfSection* section = elf.section(".go.buildinfo");
    ecap::ByteReader reader(section ? section->bytes : "", kHeaderBytes);
    const std::string_view text = reader.bytes(reader.uleb());
    return text.starts_with("go1") ? std::string(text.substr(2, text.find(' ') - 2)) : "";
}

class GoRuntime final : public Runtime {
public:
    explicit GoRuntime(std::vector<const Port*> ports)
        : Runtime({.name = "go", .title = "Go"}), ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        const Port* port = find_port(ports_, file.arch);
        const auto table = port ? ecap::GoTable::open(file.elf) : nullptr;
        const go_layout layout = table ? port->find_layout(*table, file.view) : go_layout{};
        if (layout.running_offset == 0) {
            return {};
        }
        return {.build = std::make_shared<GoBuild>(layout), .version = version_of(file.view)};
    }

    std::unique_ptr<RowSource> add_rows(const ElfCode& file,
                                        std::unique_ptr<RowSource> others) const override {
        const Port* port = find_port(ports_, file.arch);
        if (auto table = port ? ecap::GoTable::open(file.elf) : nullptr) {
            return std::make_unique<GoRows>(std::move(table), *port, std::move(others));
        }
        return others;
    }

    std::unique_ptr<NameTable> open_names(Elf* elf) const override {
        auto table = ecap::GoTable::open(elf);
        return table ? std::make_unique<GoNames>(std::move(table)) : nullptr;
    }

    CollectedHeap find_heap(const ElfCode& file) const override {
        return find_sampled_heap(file, version_of(file.view));
    }

    uint64_t find_labels(const ElfCode& file) const override {
        constexpr uint64_t kFirstWithList = 24;
        const Port* port = find_port(ports_, file.arch);
        const auto table = port ? ecap::GoTable::open(file.elf) : nullptr;
        const auto setter =
            table ? table->runtime_function("runtime/pprof.runtime_setProfLabel") : std::nullopt;
        const std::string version = setter ? version_of(file.view) : "";
        if (!setter || version.empty() ||
            port->find_layout(*table, file.view).running_offset == 0) {
            return 0;
        }
        const uint64_t offset = port->find_labels_offset(file.view.loaded_at(ecap::raw(*setter)));
        const bool has_list = to_number(version.substr(version.find('.') + 1)) >= kFirstWithList;
        return offset != 0 && has_list ? offset | LABELS_ARE_LISTED : offset;
    }

private:
    std::vector<const Port*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_go_runtime(std::vector<const Port*> ports) {
    return std::make_unique<GoRuntime>(std::move(ports));
}

}  // namespace erecord::go
