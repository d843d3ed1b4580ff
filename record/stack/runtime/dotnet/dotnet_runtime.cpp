#include "record/stack/runtime/dotnet/dotnet_runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "format/elf/elf_pointers.h"
#include "record/stack/runtime/dotnet/dotnet_frames.h"
#include "record/stack/runtime/dotnet/reads.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord::dotnet {
namespace {

constexpr std::string_view kGlobals = "g_dacTable";

// 0 where the file does not tell.
uint32_t major_version(const ecap::ElfView& elf) {
    constexpr std::string_view kMark = "@(#)Version ";
    const ecap::ElfSection* data = elf.section(".data");
    const size_t at = data ? data->bytes.find(kMark) : std::string_view::npos;
    uint32_t major = 0;
    if (at != std::string_view::npos) {
        std::from_chars(data->bytes.data() + at + kMark.size(),
                        data->bytes.data() + data->bytes.size(), major);
    }
    return major;
}

// Empty before .NET 9.
std::string_view contract_descriptor(const ecap::ElfView& elf) {
    constexpr size_t kTextSize = 12;
    constexpr size_t kText = 16;
    const auto symbol = find_export(elf, "DotNetRuntimeContractDescriptor");
    const std::string_view header = symbol ? elf.loaded_at(symbol->address) : std::string_view();
    if (!header.starts_with("DNCCDAC")) {
        return {};
    }
    return elf.loaded_at(ecap::ElfPointers(elf).read(symbol->address + kText))
        .substr(0, field<uint32_t>(header, kTextSize));
}

class DotnetBuild final : public Build {
public:
    DotnetBuild(const Layout& layout, const Port& port, uint64_t globals)
        : layout_(layout), port_(port), globals_(globals) {}

    std::unique_ptr<Instance> attach(const InstanceContext& context) const override {
        return make_instance({context.memory, layout_, port_, context.load_bias + globals_},
                             context);
    }

private:
    const Layout layout_;
    const Port& port_;
    const uint64_t globals_;
};

class DotnetRuntime final : public Runtime {
public:
    explicit DotnetRuntime(std::vector<const Port*> ports)
        : Runtime(
              {.name = "dotnet",
               .title = ".NET",
               .versions = fmt::format("{} to {}", kVersions.front().major, kVersions.back().major),
               .reads_process_to_step = true}),
          ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        const ecap::ElfView& elf = file.view;
        if (find_export(elf, "mono_jit_init")) {
            return {.unsupported = "a Mono runtime"};
        }
        const std::optional<ecap::ElfSymbol> globals = find_export(elf, kGlobals);
        if (!globals && !find_export(elf, "coreclr_initialize")) {
            return {};
        }
        const uint32_t major = major_version(elf);
        if (major == 0) {
            return {.unsupported = "a .NET that does not tell its version"};
        }
        const std::string number = std::to_string(major);
        const auto* version = std::ranges::find(kVersions, major, &Version::major);
        if (version == kVersions.end()) {
            return {.unsupported = fmt::format(".NET {}", major), .version = number};
        }
        const Port* port = port_for(elf);
        if (!port || major < port->first_version) {
            return {.unsupported = fmt::format("a .NET {} for another CPU", major),
                    .version = number};
        }
        Layout layout = version->layout;
        take_described_offsets(contract_descriptor(elf), layout);
        if (!globals || layout.method_dynamic_name == 0 || layout.module_file == 0) {
            return {.unsupported = fmt::format("a .NET {} without its tables for debuggers", major),
                    .version = number};
        }
        return {.build = std::make_shared<DotnetBuild>(layout, *port, globals->address),
                .version = number};
    }

    std::unique_ptr<RowSource> add_rows(const ElfCode& file,
                                        std::unique_ptr<RowSource> others) const override {
        const Port* port = port_for(file.view);
        return port && port->mend_rows && find_export(file.view, kGlobals)
                   ? port->mend_rows(std::move(others))
                   : std::move(others);
    }

private:
    const Port* port_for(const ecap::ElfView& elf) const {
        const auto port = std::ranges::find(ports_, elf.machine(), &Port::elf_machine);
        return port != ports_.end() ? *port : nullptr;
    }

    const std::vector<const Port*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_dotnet_runtime(std::vector<const Port*> ports) {
    return std::make_unique<DotnetRuntime>(std::move(ports));
}

}  // namespace erecord::dotnet
