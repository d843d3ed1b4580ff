#include "report/pgo/estimate.h"

#include <algorithm>
#include <map>
#include <set>

#include "format/base/error.h"
#include "report/annotate/decode/disassembler.h"
#include "report/annotate/instruction_sets.h"
#include "report/pgo/basic_blocks.h"
#include "report/pgo/discriminator.h"

namespace ereport {
namespace {

using Function = ProfiledBinary::Function;

constexpr double kInstructionsPerCount = 100;
// Of code that is known to have run, though no sample ended in it.
constexpr double kLeastRuns = 1;

const InstructionSet& instruction_set(const ProfiledBinary& binary) {
    const InstructionSet* set = instruction_set_of(binary.code());
    if (!set) {
        throw ecap::Error(binary.name() + " is for a CPU whose instructions ereport cannot read",
                          "it reads those of the 64-bit programs that erecord runs beside");
    }
    return *set;
}

// Without its first line, a function's other lines have no offsets.
bool is_usable(const FrameView& frame) {
    return frame.start_line != 0 && fits_sample_profile(frame.mangled);
}

class Estimator {
public:
    Estimator(const AddressSamples& samples, ProfiledBinary& binary)
        : samples_(samples),
          binary_(binary),
          disassembler_(instruction_set(binary), false),
          reads_discriminators_(binary.may_be_from_llvm()) {}

    Estimate run() && {
        for (const auto& [address, samples] : samples_.own) {
            if (const Function* function = binary_.function_at(address)) {
                sampled_[function->start].function = function;
                sampled_[function->start].samples += samples;
            }
        }
        for (auto& [start, sampled] : sampled_) {
            add_function(sampled);
        }
        for (const auto& [start, sampled] : sampled_) {
            if (sampled.counts && !is_later_part(*sampled.function)) {
                sampled.counts->entries += entries_of(sampled);
            }
        }
        for (const auto& [line, call] : indirect_calls_) {
            add_indirect_targets(*line, call);
        }
        return std::move(result_);
    }

private:
    struct Sampled {
        const Function* function = nullptr;
        double samples = 0;
        FunctionCounts* counts = nullptr;  // null without debug information
        double first_block_runs = 0;
        double direct_calls = 0;
        // The starts of the functions that it leaves for by a jump.
        std::set<uint64_t> tail_callees;
    };
    struct AddressRange {
        uint64_t start;
        uint64_t end;
    };

    // -fsplit-machine-functions moves rare blocks to a symbol of their own.
    static bool is_later_part(const Function& function) {
        return function.value.name.ends_with(".cold");
    }

    // A short first block may well have no sample.
    static double entries_of(const Sampled& sampled) {
        return sampled.first_block_runs > kLeastRuns ? sampled.first_block_runs
                                                     : std::max(sampled.direct_calls, kLeastRuns);
    }

    // Empty where it has no debug information.
    std::string_view name_of(const Function& function) {
        const std::vector<FrameView>& frames = binary_.frames_at(function.start);
        return !frames.empty() && is_usable(frames.back()) ? frames.back().mangled : "";
    }

    double runs_of(const BasicBlock& block, uint64_t end) const {
        const auto first = samples_.own.lower_bound(block.front().address);
        const auto last = samples_.own.lower_bound(end);
        double samples = 0;
        std::for_each(first, last, [&](const auto& own) { samples += own.second; });
        return std::max(samples * kInstructionsPerCount / static_cast<double>(block.size()),
                        first != last ? kLeastRuns : 0);
    }

    void add_function(Sampled& sampled) {
        const Function& function = *sampled.function;
        const std::string_view name = name_of(function);
        if (name.empty()) {
            return;
        }
        sampled.counts = &result_.profile[name];
        result_.samples += sampled.samples;
        const std::vector<BasicBlock> blocks = split_into_blocks(disassembler_.decode(
            binary_.code().loaded_at(function.start).substr(0, function.end - function.start),
            function.start));
        for (size_t i = 0; i < blocks.size(); ++i) {
            const double runs = runs_of(
                blocks[i], i + 1 < blocks.size() ? blocks[i + 1].front().address : function.end);
            if (i == 0) {
                sampled.first_block_runs = runs;
            }
            for (const Instruction& instruction : blocks[i]) {
                LineCounts* line = add_instruction(*sampled.counts, instruction, runs);
                if (instruction.flow != Instruction::Flow::kOnward) {
                    add_call(sampled, instruction, runs, line);
                }
            }
        }
    }

    Discriminator discriminator_of(const FrameView& frame) {
        const uint32_t packed = reads_discriminators_ ? frame.discriminator : 0;
        result_.has_discriminators |= packed != 0;
        return Discriminator::unpack(packed);
    }

    // Returns its line, or null where the compiler gave it none. A line that was never sampled is
    // written too, with 0, as clang would otherwise take it to be unknown and not to be rare.
    LineCounts* add_instruction(FunctionCounts& outermost, const Instruction& instruction,
                                double runs) {
        const std::vector<FrameView>& frames = binary_.frames_at(instruction.address);
        FunctionCounts* counts = &outermost;
        for (size_t depth = frames.size(); depth-- > 0;) {
            const FrameView& frame = frames[depth];
            counts->total += runs * instruction.size;
            if (frame.line == 0 || (depth > 0 && !is_usable(frames[depth - 1]))) {
                break;
            }
            const auto [base, duplication] = discriminator_of(frame);
            const LineKey key{static_cast<uint16_t>(frame.line - frame.start_line), base};
            if (depth == 0) {
                // Not the sum: each of a line's instructions has the count of the whole line.
                LineCounts& line = counts->lines[key];
                line.runs = std::max(line.runs, runs * duplication);
                return &line;
            }
            counts = &counts->inlined[{key, frames[depth - 1].mangled}];
        }
        return nullptr;
    }

    void add_call(Sampled& caller, const Instruction& instruction, double runs, LineCounts* line) {
        const bool is_jump = instruction.flow == Instruction::Flow::kJump;
        if (!instruction.target) {
            if (line && !is_jump) {
                indirect_calls_.emplace_back(
                    line,
                    AddressRange{instruction.address, instruction.address + instruction.size});
            }
            return;
        }
        const Function* callee = binary_.function_at(*instruction.target);
        if (!callee || callee->start != *instruction.target || is_later_part(*callee) ||
            (is_jump && callee == caller.function)) {
            return;
        }
        if (is_jump) {
            caller.tail_callees.insert(callee->start);
        }
        if (const auto sampled = sampled_.find(callee->start); sampled != sampled_.end()) {
            sampled->second.direct_calls += runs;
        }
        if (const std::string_view name = name_of(*callee); line && runs > 0 && !name.empty()) {
            line->calls[name] += runs;
        }
    }

    // The time above a call would make a slow callee look like a frequent one. So each callee's
    // entries are shared out among its callers, as its own samples are.
    void add_indirect_targets(LineCounts& line, AddressRange call) {
        std::map<uint64_t, double> callees;
        std::for_each(samples_.through_calls.lower_bound({call.start, 0}),
                      samples_.through_calls.lower_bound({call.end, 0}), [&](const auto& edge) {
                          if (const Function* callee = binary_.function_at(edge.first.second)) {
                              callees[callee->start] += edge.second;
                          }
                      });
        // A function that a callee jumps to takes its place on the stack.
        std::set<uint64_t> jumped_to;
        for (const auto& [start, samples] : callees) {
            const std::set<uint64_t>& targets = sampled_.at(start).tail_callees;
            jumped_to.insert(targets.begin(), targets.end());
        }
        for (const auto& [start, samples] : callees) {
            const Sampled& callee = sampled_.at(start);
            if (callee.counts && samples > 0 && !jumped_to.contains(start) &&
                !is_later_part(*callee.function)) {
                line.calls[name_of(*callee.function)] +=
                    entries_of(callee) * samples / callee.samples;
            }
        }
    }

    const AddressSamples& samples_;
    ProfiledBinary& binary_;
    Disassembler disassembler_;
    bool reads_discriminators_;
    std::map<uint64_t, Sampled> sampled_;  // by start
    std::vector<std::pair<LineCounts*, AddressRange>> indirect_calls_;
    Estimate result_;
};

}  // namespace

Estimate estimate_counts(const AddressSamples& samples, ProfiledBinary& binary) {
    return Estimator(samples, binary).run();
}

}  // namespace ereport
