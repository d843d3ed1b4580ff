#include "report/annotate/instruction_lister.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/text.h"
#include "format/base/units.h"

namespace ereport {

InstructionLister::InstructionLister(const Profile& profile, const FrameIndex& frames,
                                     ModuleCode& code, LineOf line_of, bool with_inlined,
                                     Annotation& annotation)
    : profile_(profile),
      frames_(frames),
      code_(code),
      line_of_(std::move(line_of)),
      with_inlined_(with_inlined),
      annotation_(annotation) {}

void InstructionLister::find_sampled_parts() {
    for (const uint32_t id : frames_.by_group[annotation_.group]) {
        const NamedFrame& frame = profile_.frames[id];
        module_ = profile_.function_of(id).module;
        symbols_.insert(profile_.texts[profile_.function_of(id).mangled]);
        const uint64_t address = code_.address_of(frame);
        auto part = parts_.upper_bound(address);
        if (part != parts_.begin() && std::prev(part)->second.end > address) {
            --part;
        } else {
            const std::optional<ModuleCode::Span> span = code_.span_at(address);
            if (!span) {
                has_lost_code_ = true;
                continue;
            }
            part = parts_.try_emplace(span->start, Part{span->end}).first;
        }
        part->second.is_own |= frame.kind != FrameKind::kInlined;
    }
    for (const auto& [start, part] : parts_) {
        starts_.push_back(start);
    }
}

// None for an instruction that belongs only to the function that this one is inlined into.
std::vector<SourceLine> InstructionLister::lines_at(uint64_t address, bool is_own) {
    const std::vector<FrameView>& frames = code_.frames_at(address);
    const auto is_annotated = [&](const FrameView& frame) {
        return symbols_.contains(
            ecap::printable(frame.mangled.empty() ? frame.function : frame.mangled));
    };
    std::vector<SourceLine> lines;
    for (auto frame = is_own ? frames.rbegin()
                             : std::find_if(frames.rbegin(), frames.rend(), is_annotated);
         frame != frames.rend() && (with_inlined_ || lines.empty()); ++frame) {
        lines.push_back(line_of_(*frame));
    }
    return lines;
}

// A part that the compiler has moved away is shown also where it has no samples.
void InstructionLister::follow_jump(uint64_t target, uint64_t from) {
    jump_targets_.insert(target);
    const auto outermost = [&](uint64_t address) {
        const std::vector<FrameView>& frames = code_.frames_at(address);
        return frames.empty() ? FrameView{} : frames.back();
    };
    const FrameView there = outermost(target);
    const FrameView here = outermost(from);
    if (there.mangled == here.mangled || there.function != here.function ||
        (there.mangled.find(".cold") == std::string_view::npos &&
         here.mangled.find(".cold") == std::string_view::npos)) {
        return;
    }
    const std::optional<ModuleCode::Span> span = code_.span_at(target);
    if (span && parts_.try_emplace(span->start, Part{span->end, true}).second) {
        starts_.push_back(span->start);
    }
}

// A caller's frame has an address inside its call instruction.
void InstructionLister::add_samples(const Instruction& instruction, InstructionRow& row) {
    const auto address_of = [&](uint32_t id) { return code_.address_of(profile_.frames[id]); };
    const std::vector<uint32_t>& sampled = frames_.by_module.at(module_);
    std::set<std::string_view> callees;
    for (auto id = std::ranges::lower_bound(sampled, row.address, {}, address_of);
         id != sampled.end() && address_of(*id) < row.address + row.size; ++id) {
        row.key = row.key != 0 ? row.key : annotation_.instruction_keys.count++;
        annotation_.instruction_keys.of_frames.emplace_back(*id, row.key);
        if (const auto found = frames_.callees.find(*id); found != frames_.callees.end()) {
            for (const TextId name : found->second) {
                callees.insert(profile_.texts[name]);
            }
        }
    }
    if (instruction.flow == Instruction::Flow::kCall && !instruction.target &&
        !row.target_name.ends_with("@got")) {
        row.callees.assign(callees.begin(), callees.end());
    }
}

void InstructionLister::list_part(uint64_t start, Part part) {
    CodeListing listing{ecap::printable(code_.name_of_code(start)), !part.is_own};
    for (Instruction& instruction : code_.decode({start, part.end})) {
        InstructionRow row{
            .address = instruction.address,
            .size = instruction.size,
            .text = ecap::printable(instruction.text),
            .target = instruction.target ? instruction.target : instruction.reference,
            .lines = lines_at(instruction.address, part.is_own)};
        if (!part.is_own && row.lines.empty()) {
            continue;
        }
        if (instruction.target) {
            row.target_name = ecap::printable(code_.name_of_code(*instruction.target));
        } else if (instruction.reference) {
            row.target_name = ecap::printable(code_.name_of_data(*instruction.reference));
        }
        if (instruction.target && instruction.flow == Instruction::Flow::kJump) {
            part.is_own ? follow_jump(*instruction.target, instruction.address)
                        : void(jump_targets_.insert(*instruction.target));
        }
        add_samples(instruction, row);
        listing.rows.push_back(std::move(row));
    }
    if (listing.rows.empty()) {
        has_lost_code_ = true;
    } else {
        annotation_.code.push_back(std::move(listing));
    }
}

void InstructionLister::list() {
    find_sampled_parts();
    // Listing a part may add others.
    while (!starts_.empty()) {
        for (const uint64_t start : std::exchange(starts_, {})) {
            list_part(start, parts_[start]);
        }
    }
    std::ranges::stable_sort(annotation_.code, {}, [](const CodeListing& listing) {
        return std::pair(listing.is_inlined, listing.symbol.find(".cold") != std::string::npos);
    });
    for (CodeListing& listing : annotation_.code) {
        for (InstructionRow& row : listing.rows) {
            row.is_jumped_to = jump_targets_.contains(row.address);
        }
    }
    if (has_lost_code_) {
        annotation_.warnings.push_back(
            {fmt::format("sampled code is left out, as its function's bounds are unknown or more "
                         "than {} apart",
                         ecap::format_size(ModuleCode::kMostFunctionBytes)),
             "give an unstripped file or its debug file with --symbols"});
    }
}

}  // namespace ereport
