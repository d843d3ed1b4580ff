#include "report/annotate/decode/disassembler.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "report/symbols/late_library.h"

namespace ereport {
namespace {

constexpr const char* kVariable = "EREPORT_LIBLLVM";
// The first that can be told to know all of a CPU's extensions.
constexpr int kOldestRelease = 15;
constexpr int kNewestRelease = 40;
constexpr uint64_t kHexadecimalOption = 2;
constexpr uint64_t kOtherSyntaxOption = 4;

LateLibrary load_newest() {
    if (const char* chosen = std::getenv(kVariable); chosen && *chosen) {
        return LateLibrary(chosen);
    }
    for (int release = kNewestRelease; release >= kOldestRelease; --release) {
        for (const char* form : {"libLLVM.so.{}.1", "libLLVM-{}.so.1", "libLLVM-{}.so"}) {
            if (LateLibrary found(fmt::format(fmt::runtime(form), release).c_str());
                found.is_loaded()) {
                return found;
            }
        }
    }
    return LateLibrary("libLLVM.so");
}

// These parts of llvm-c/Disassembler.h are the same in all releases, so a build needs no LLVM.
struct Library : LateLibrary {
    Library() : LateLibrary(load_newest()) {}

    void* (*create)(const char* triple, const char* cpu, const char* features, void* user,
                    int tag_type, void* on_operand,
                    void* on_symbol) = find<decltype(create)>("LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void*, uint64_t) = find<decltype(set_options)>("LLVMSetDisasmOptions");
    size_t (*decode)(void*, const char* bytes, uint64_t size, uint64_t address, char* text,
                     size_t text_size) = find<decltype(decode)>("LLVMDisasmInstruction");
    void (*dispose)(void*) = find<decltype(dispose)>("LLVMDisasmDispose");
};

const Library& library() {
    static const Library loaded;
    return loaded;
}

std::string how_to_get_llvm() {
    return fmt::format("install LLVM {} or later (Debian: libllvm19), or set {} to its libLLVM.so",
                       kOldestRelease, kVariable);
}

void* create_context(const InstructionSet& set) {
    if (const std::optional<ecap::Error> error = Disassembler::problem()) {
        throw ecap::Error(*error);
    }
    for (const char* part : {"TargetInfo", "TargetMC", "Disassembler"}) {
        const std::string name = fmt::format("LLVMInitialize{}{}", set.llvm_target, part);
        if (const auto initialize = library().find<void (*)()>(name.c_str())) {
            initialize();
        }
    }
    void* context =
        library().create(set.llvm_triple, "", set.llvm_features, nullptr, 0, nullptr, nullptr);
    if (!context) {
        throw ecap::Error(fmt::format("this LLVM was built without {}", set.llvm_target),
                          how_to_get_llvm());
    }
    return context;
}

std::string with_single_blanks(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        if (letter != ' ' && letter != '\t' && letter != '\n') {
            result += letter;
        } else if (!result.empty() && result.back() != ' ') {
            result += ' ';
        }
    }
    result.erase(result.find_last_not_of(' ') + 1);
    return result;
}

}  // namespace

std::optional<ecap::Error> Disassembler::problem() {
    const Library& llvm = library();
    if (llvm.create && llvm.set_options && llvm.decode && llvm.dispose) {
        return std::nullopt;
    }
    return ecap::Error(
        "instructions need LLVM's library: " +
            (llvm.is_loaded() ? "the one given has no disassembler" : llvm.problem()),
        how_to_get_llvm());
}

Disassembler::Disassembler(const InstructionSet& set, bool in_intel_syntax)
    : set_(set), context_(create_context(set), library().dispose) {
    // The other syntax brings a new printer, so it comes first.
    if (in_intel_syntax && set.has_intel_syntax) {
        library().set_options(context_.get(), kOtherSyntaxOption);
    }
    library().set_options(context_.get(), kHexadecimalOption);
}

std::vector<Instruction> Disassembler::decode(std::string_view code, uint64_t address) const {
    std::vector<Instruction> instructions;
    std::array<char, 256> text{};
    while (!code.empty()) {
        Instruction& next = instructions.emplace_back(Instruction{.address = address});
        next.size = library().decode(context_.get(), code.data(), code.size(), address, text.data(),
                                     text.size());
        if (next.size == 0) {
            next.size = std::min<size_t>(set_.alignment, code.size());
            next.text = "<unknown>";
        } else {
            next.text = with_single_blanks(text.data());
            set_.resolve(code.substr(0, next.size), next);
        }
        code.remove_prefix(next.size);
        address += next.size;
    }
    return instructions;
}

}  // namespace ereport
