#include "report/pgo/profiled_binary.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/elf/elf_symbols.h"
#include "report/annotate/build_files.h"
#include "report/symbols/dwarf_index.h"

namespace ereport {
namespace {

const ElfFile* first_whole(const ElfFiles& files, bool (ElfFile::*has)() const) {
    const auto found = std::ranges::find_if(
        files, [&](const auto& file) { return (*file.*has)() && file->damage().empty(); });
    return found != files.end() ? found->get() : nullptr;
}

// Their discriminators are numbers of another kind, which clang would not find again.
ecap::Error other_kind_of_profiling(const std::string& name, std::string_view flag) {
    return ecap::Error(fmt::format("{} was built with {}, which needs branch records", name, flag),
                       fmt::format("build it without that, with {}", kProfilingFlags));
}

}  // namespace

ProfiledBinary::ProfiledBinary(std::unique_ptr<ElfFile> file, const Profile& profile,
                               const SymbolOptions& options)
    : finder_(options) {
    files_.push_back(std::move(file));
    find_modules(profile);
    find_files(profile.modules[*modules_.begin()]);
    open_dwarf();
    list_functions();
}

ProfiledBinary::~ProfiledBinary() = default;

void ProfiledBinary::find_modules(const Profile& profile) {
    const ElfFile& file = *files_.front();
    const ecap::Module* namesake = nullptr;
    for (uint32_t id = 1; id < profile.modules.size(); ++id) {
        const ecap::Module& module = profile.modules[id].recorded;
        if (module.identity.empty()) {
            continue;
        }
        if (file.matches(module.identity)) {
            if (module.kind != ecap::ModuleKind::kElf) {
                throw ecap::Error(name() + " is a part of the kernel",
                                  "--binary names a program or a shared library");
            }
            modules_.insert(id);
        } else if (ecap::file_name_of(module.path) == ecap::file_name_of(name())) {
            namesake = &module;
        }
    }
    if (!modules_.empty()) {
        return;
    }
    if (namesake) {
        throw ecap::Error(
            fmt::format("{} is not the build that was recorded: it has {}, and the capture has {}",
                        name(), describe(file.identity()), describe(namesake->identity)),
            "give the recorded build with --binary, or record this one");
    }
    throw ecap::Error(
        fmt::format("{} ({}) is not in the capture", name(), describe(file.identity())),
        "`ereport info` lists the binaries that were sampled");
}

void ProfiledBinary::find_files(const MergedModule& module) {
    std::ranges::move(open_build_files(module, finder_), std::back_inserter(files_));
    code_ = first_whole(files_, &ElfFile::has_code);
    if (!code_) {
        throw ecap::Error(name() + " is a debug file, which has no code",
                          "give the binary with --binary, and this file with --symbols");
    }
}

void ProfiledBinary::open_dwarf() {
    const ElfFile* file = first_whole(files_, &ElfFile::has_dwarf);
    if (!file) {
        throw ecap::Error(
            name() + " has no debug information",
            fmt::format("give its debug file with --symbols, or build it with {} and record again",
                        kProfilingFlags));
    }
    if (const std::optional<FileLink> link = file->supplement_link()) {
        supplement_ = finder_.find_supplement(*file, *link);
        if (!supplement_) {
            throw ecap::Error(
                fmt::format("{} keeps part of its DWARF in {}, which is absent or unreadable",
                            file->name(), link->path),
                "give that file with --symbols too");
        }
    }
    dwarf_ = std::make_unique<DwarfIndex>(
        *file, supplement_.get(), SplitFilePlaces(files_, finder_.tree()), Discriminators::kKeep);
    if (code().section(".pseudo_probe_desc") || file->view().section(".pseudo_probe_desc")) {
        throw other_kind_of_profiling(name(), "-fpseudo-probe-for-profiling");
    }
}

void ProfiledBinary::list_functions() {
    const ElfFile* file = first_whole(files_, &ElfFile::has_symtab);
    if (!file) {
        throw ecap::Error(name() + " has no symbol table",
                          "give a copy that is not stripped, with --binary or --symbols");
    }
    const ecap::ElfSymbols symbols(file->view(), *file->view().section(".symtab"));
    for (size_t i = 0; i < symbols.size(); ++i) {
        const ecap::ElfSymbol symbol = symbols[i];
        if (symbol.type == STT_FUNC && symbol.section != SHN_UNDEF) {
            functions_.add(symbol.address, symbol.address + symbol.size, {symbol.name()});
        } else if (symbol.name() == "__llvm_fs_discriminator__") {
            throw other_kind_of_profiling(name(), "-enable-fs-discriminator");
        }
    }
    functions_.seal();
}

const std::vector<FrameView>& ProfiledBinary::frames_at(uint64_t address) {
    frames_.clear();
    dwarf_->find(ecap::ElfAddress{address}, frames_);
    return frames_;
}

void ProfiledBinary::check_debug_files() const {
    if (!dwarf_->missing_split_file().empty()) {
        throw ecap::Error(
            fmt::format("{} keeps its DWARF in files such as {}, which is absent or unreadable",
                        name(), dwarf_->missing_split_file()),
            "give their folder with --symbols");
    }
    if (!dwarf_->damage().empty()) {
        throw ecap::Error(fmt::format("{} is damaged: {}", dwarf_->file().name(), dwarf_->damage()),
                          "get a whole copy of it");
    }
}

bool ProfiledBinary::may_be_from_llvm() const {
    const ecap::ElfSection* compilers = dwarf_->file().view().section(".comment");
    const auto names = [&](std::string_view compiler) {
        return compilers->bytes.find(compiler) != std::string_view::npos;
    };
    return !compilers || !names("GCC") || names("clang") || names("rustc");
}

}  // namespace ereport
