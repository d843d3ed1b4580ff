#include "record/stack/registry.h"

#include <algorithm>

#include "format/elf/elf_view.h"
#include "record/process/debug_file.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/runtime/dotnet/arm64/dotnet_port.h"
#include "record/stack/runtime/dotnet/dotnet_runtime.h"
#include "record/stack/runtime/dotnet/x86_64/dotnet_port.h"
#include "record/stack/runtime/go/arm64/go_port.h"
#include "record/stack/runtime/go/go_runtime.h"
#include "record/stack/runtime/go/x86_64/go_port.h"
#include "record/stack/runtime/jvm/arm64/jvm_port.h"
#include "record/stack/runtime/jvm/jvm_runtime.h"
#include "record/stack/runtime/jvm/x86_64/jvm_port.h"
#include "record/stack/runtime/node/arm64/node_port.h"
#include "record/stack/runtime/node/node_build.h"
#include "record/stack/runtime/node/x86_64/node_port.h"
#include "record/stack/runtime/perl/perl_build.h"
#include "record/stack/runtime/php/arm64/php_port.h"
#include "record/stack/runtime/php/php_build.h"
#include "record/stack/runtime/php/x86_64/php_port.h"
#include "record/stack/runtime/python/python_build.h"
#include "record/stack/runtime/ruby/arm64/ruby_port.h"
#include "record/stack/runtime/ruby/ruby_build.h"
#include "record/stack/runtime/ruby/x86_64/ruby_port.h"

namespace erecord {

Registry Registry::built_in() {
    return {
        .runtimes = {make_python_runtime(), make_ruby_runtime({&kX86_64RubyPort, &kArm64RubyPort}),
                     make_perl_runtime(),
                     php::make_php_runtime({&php::kX86_64Port, &php::kArm64Port}),
                     go::make_go_runtime({&go::kX86_64Port, &go::kI386Port, &go::kArm64Port}),
                     jvm::make_jvm_runtime({&jvm::kX86_64Port, &jvm::kArm64Port}),
                     dotnet::make_dotnet_runtime({&dotnet::kX86_64Port, &dotnet::kArm64Port}),
                     node::make_node_runtime({&node::kX86_64Port, &node::kArm64Port})},
        .architectures = {&x86::kX86_64, &x86::kI386, &arm64::kArm64},
    };
}

const Arch& native_arch() {
#if defined(__x86_64__)
    return x86::kX86_64;
#elif defined(__aarch64__)
    return arm64::kArm64;
#else
#error "this CPU has no folder in record/stack/arch"
#endif
}

std::vector<std::string> Registry::stages() const {
    std::vector<std::string> names;
    for (const auto& runtime : runtimes) {
        if (runtime->description.is_interpreter || runtime->description.may_have_stage) {
            names.push_back(runtime->description.name);
        }
    }
    return names;
}

const Arch* Registry::find_arch(uint16_t elf_machine) const {
    const auto arch = std::ranges::find(architectures, elf_machine, &Arch::elf_machine);
    return arch != architectures.end() ? *arch : nullptr;
}

std::unique_ptr<UnwindTable> Registry::open_table(Binary& binary, Host& host,
                                                  Inference& inference) const {
    Elf* elf = binary.image()->elf();
    const ecap::ElfView view(elf);
    const Arch* arch = find_arch(view.machine());
    if (!arch) {
        return nullptr;
    }
    const ElfCode file{elf, view, *arch, binary.description().path, [&host, &binary] {
                           return map_debug_file(host, binary.description().identity.build_id);
                       }};
    std::unique_ptr<RowSource> rows = arch->open_rows(file);
    for (const auto& runtime : runtimes) {
        rows = runtime->add_rows(file, std::move(rows));
    }
    return std::make_unique<UnwindTable>(binary, std::move(rows),
                                         arch->effect_at ? inference.open(elf, *arch) : nullptr);
}

}  // namespace erecord
