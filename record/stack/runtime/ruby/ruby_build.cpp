#include "record/stack/runtime/ruby/ruby_build.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/byte_reader.h"
#include "format/elf/elf_view.h"
#include "record/stack/runtime/ports.h"
#include "record/stack/runtime/relocations.h"
#include "record/stack/runtime/thread_locals.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/row_source.h"

namespace erecord {

namespace {

// Ruby's inner loop has a case for each instruction, and nothing near it is as large.
constexpr uint64_t kLeastInnerLoopBytes = 10 << 10;

// From 3.3 on neither loop is exported, but a function that calls the outer one is.
LoopCode find_loops(const ecap::ElfView& elf, const Arch& arch) {
    const ElfFunctions functions(elf, arch);
    const AddressRange named = range_of(find_symbol(elf, "rb_vm_exec"));
    const std::vector<AddressRange> candidates =
        named.size() != 0 ? std::vector{named}
                          : functions.callees(range_of(find_export(elf, "rb_iseq_eval")));
    AddressRange loop = named;
    AddressRange inner;
    for (const AddressRange& candidate : candidates) {
        for (const AddressRange& callee : functions.callees(candidate)) {
            if (callee.size() > std::max(inner.size(), kLeastInnerLoopBytes)) {
                loop = candidate;
                inner = callee;
            }
        }
    }
    return {functions.with_cold_parts(loop), functions.with_cold_parts(inner)};
}

// From 3.4 on it is not exported, but a function that begins by reading it is.
uint64_t find_vm_pointer(const ecap::ElfView& elf, const RubyPort* port) {
    if (const auto symbol = find_export(elf, "ruby_current_vm_ptr")) {
        return symbol->address;
    }
    const auto getter = find_export(elf, "rb_gc_get_objspace");
    const AddressRange reader = range_of(getter ? getter : find_export(elf, "rb_gc_count"));
    const uint64_t first =
        port ? port->first_variable(elf.loaded_at(reader.start).substr(0, reader.size()),
                                    reader.start)
             : 0;
    return range_of_section(elf, ".got").contains(first) ? pointer_at(elf, first) : first;
}

std::string text_of(const RubyVersion& version) {
    return fmt::format("{}.{}", version.major, version.minor);
}

class RubyRuntime final : public Runtime {
public:
    explicit RubyRuntime(std::vector<const RubyPort*> ports)
        : Runtime(
              {.name = "ruby",
               .title = "Ruby",
               .versions = text_of(kRubyVersions.front()) + " to " + text_of(kRubyVersions.back()),
               .is_interpreter = true}),
          ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        const ecap::ElfView& elf = file.view;
        // One marker is a function: a program may hold a copy of a library's variable.
        if (elf.pointer_size() != sizeof(uint64_t) || !find_export(elf, "ruby_init_loadpath") ||
            !find_export(elf, "ruby_api_version")) {
            return {};
        }
        ecap::ByteReader version(
            elf.loaded_at(range_of(find_export(elf, "ruby_api_version")).start));
        const uint32_t major = version.u32();
        const uint32_t minor = version.u32();
        const std::string version_text = text_of({.major = major, .minor = minor});
        const RubyVersion* row = find_ruby_version(major, minor);
        if (!row) {
            return {.unsupported = "Ruby " + version_text, .version = version_text};
        }
        auto build = std::make_shared<RubyBuild>(*row);
        const ThreadLocalPlace context = find_thread_local(elf, "ruby_current_ec");
        build->layout.context_offset = context.offset;
        build->layout.context_words = context.words;
        build->layout.zjit_entry = range_of(find_export(elf, "rb_zjit_entry")).start;
        build->loops = find_loops(elf, file.arch);
        build->port = find_port(ports_, file.arch);
        build->text = range_of_section(elf, ".text");
        build->data = range_of_section(elf, ".data");
        build->vm_pointer = find_vm_pointer(elf, build->port);
        return {.build = build, .version = version_text};
    }

private:
    std::vector<const RubyPort*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_ruby_runtime(std::vector<const RubyPort*> ports) {
    return std::make_unique<RubyRuntime>(std::move(ports));
}

}  // namespace erecord
