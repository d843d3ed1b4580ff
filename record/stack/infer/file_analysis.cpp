#include "record/stack/infer/file_analysis.h"

#include <elf.h>

#include <algorithm>
#include <list>
#include <map>

#include "record/stack/infer/function_finder.h"
#include "record/stack/infer/imports.h"

namespace erecord::infer {
namespace {

constexpr size_t kMostTexts = 16;

class FileAnalysis final : public FileInference {
public:
    FileAnalysis(Elf* elf, const Arch& arch, Budget& budget)
        : elf_(elf), arch_(arch), budget_(budget) {}

    Answer row_at(uint64_t address) override {
        FunctionFinder* finder = finder_of(address);
        if (!finder) {
            return {};
        }
        const FunctionFinder::Found* found = finder->known(address);
        if (!found && budget_.is_spent()) {
            budget_.note_refusal();
            return {.is_final = false};
        }
        found = found ? found : finder->find(address, Budget::kMostForAddress, budget_);
        return found ? Answer{Row{*found->rule, found->start, found->end}, found->entry} : Answer{};
    }

    bool may_lead_to(uint64_t target, uint64_t entry, uint64_t address) override {
        // What leads into a function leads to all of it, as far as its callers go.
        const std::pair key(target, entry != 0 ? entry : address);
        if (const auto known = leads_.find(key); known != leads_.end()) {
            return known->second;
        }
        FunctionFinder* finder = finder_of(target);
        return leads_[key] = finder && finder->may_lead_to(target, entry, address, budget_);
    }

    size_t entries() const override {
        size_t count = leads_.size();
        for (const FunctionFinder& finder : finders_) {
            count += finder.entries();
        }
        return count;
    }

private:
    FunctionFinder* finder_of(uint64_t address) {
        if (!view_) {
            imports_.emplace(&view_.emplace(elf_));
            for (const MachineCode& text : find_texts(*view_)) {
                finders_.emplace_back(text, arch_, *imports_);
            }
        }
        const auto found = std::ranges::find_if(finders_, [&](const FunctionFinder& finder) {
            return finder.text().contains(address);
        });
        return found != finders_.end() ? &*found : nullptr;
    }

    Elf* elf_;
    const Arch& arch_;
    Budget& budget_;
    std::optional<ecap::ElfView> view_;
    std::optional<Imports> imports_;
    std::list<FunctionFinder> finders_;
    std::map<std::pair<uint64_t, uint64_t>, bool> leads_;
};

}  // namespace

std::vector<MachineCode> find_texts(const ecap::ElfView& file) {
    std::vector<MachineCode> texts;
    for (const ecap::ElfSegment& segment : file.segments()) {
        if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0 || texts.size() == kMostTexts) {
            continue;
        }
        const MachineCode whole{segment.address, segment.bytes.substr(0, UINT32_MAX)};
        uint64_t start = UINT64_MAX;
        uint64_t end = 0;
        for (const ecap::ElfSection& section : file.sections()) {
            if ((section.flags & SHF_EXECINSTR) != 0 && whole.contains(section.address)) {
                start = std::min(start, section.address);
                end = std::max(end, section.address + section.size);
            }
        }
        texts.push_back(start < end ? MachineCode{start, whole.from(start).substr(0, end - start)}
                                    : whole);
    }
    return texts;
}

std::unique_ptr<FileInference> open_file(Elf* elf, const Arch& arch, Budget& budget) {
    return std::make_unique<FileAnalysis>(elf, arch, budget);
}

}  // namespace erecord::infer
