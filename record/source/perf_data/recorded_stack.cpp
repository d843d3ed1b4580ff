#include "record/source/perf_data/recorded_stack.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "format/base/byte_reader.h"
#include "record/source/leaving_program.h"
#include "record/stack/unwind/registers.h"

namespace erecord {
namespace {

constexpr size_t kMostRememberedAddresses = 100'000;

bool has_call_stack(const perf_event_attr& attributes) {
    return (attributes.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
           (attributes.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
}

bool has_user_chain(const perf_event_attr& attributes) {
    return (attributes.sample_type & PERF_SAMPLE_CALLCHAIN) != 0 &&
           !attributes.exclude_callchain_user;
}

}  // namespace

void RecordedStack::split_chain(const ecap::perf::Sample& sample) {
    kernel_frames_.clear();
    user_frames_.clear();
    is_user_part_elsewhere_ = false;
    std::vector<uint64_t>* frames = nullptr;
    for (ecap::ByteReader chain(sample.call_chain); !chain.at_end();) {
        if (const uint64_t word = chain.u64(); word >= PERF_CONTEXT_MAX) {
            frames = word == PERF_CONTEXT_KERNEL ? &kernel_frames_
                     : word == PERF_CONTEXT_USER ? &user_frames_
                                                 : nullptr;
            is_user_part_elsewhere_ |= !frames;
        } else if (frames) {
            frames->push_back(word);
        }
    }
    if (kernel_frames_.empty() && sample.mode == PERF_RECORD_MISC_KERNEL) {
        kernel_frames_.push_back(sample.ip);
        // An unknown frame, or else the program would seem to have called it.
        if (!user_frames_.empty() || !sample.stack.empty() || !sample.branches.empty()) {
            kernel_frames_.push_back(0);
        }
    }
}

// Returns which of them it has, by their DWARF numbers.
uint64_t RecordedStack::read_registers(const ecap::perf::Sample& sample, uint64_t mask) {
    uint64_t known = 0;
    for (const auto [perf_number, dwarf_number] : arch_.perf_registers) {
        const uint64_t bit = uint64_t{1} << perf_number;
        const bool is_there = !sample.registers.empty() && (mask & bit) != 0;
        const uint64_t offset = std::popcount(mask & (bit - 1)) * sizeof(uint64_t);
        registers_[dwarf_number] = is_there ? ecap::ByteReader(sample.registers, offset).u64() : 0;
        known |= is_there ? register_bit(dwarf_number) : 0;
    }
    return known;
}

// Where the chain does not tell where the program was, the target of the last call does.
void RecordedStack::add_calls(const ecap::perf::Sample& sample) {
    user_frames_.resize(std::min<size_t>(user_frames_.size(), 1));
    for (ecap::ByteReader branches(sample.branches); !branches.at_end();) {
        const uint64_t from = branches.u64();
        const uint64_t to = branches.u64();
        branches.u64();
        if (user_frames_.empty()) {
            user_frames_.push_back(sample.mode == PERF_RECORD_MISC_USER ? sample.ip : to);
        }
        user_frames_.push_back(from);
    }
}

bool RecordedStack::is_inside_exec_or_exit() {
    if (leaves_program_.size() > kMostRememberedAddresses) {
        leaves_program_.clear();
    }
    return std::ranges::any_of(outermost_of(kernel_frames_), [this](uint64_t address) {
        const auto [known, is_new] = leaves_program_.try_emplace(address);
        if (is_new) {
            const std::optional<KernelSymbol> symbol = kernel_.symbol(address - 1);
            known->second = symbol && leaves_program(*symbol);
        }
        return known->second;
    });
}

RawStack RecordedStack::read(const ecap::perf::Sample& sample, const perf_event_attr& attributes) {
    split_chain(sample);
    RawStack stack{.kernel_frames = kernel_frames_, .ending = Ending::kNoUserStack};
    const bool is_in_program = sample.mode == PERF_RECORD_MISC_USER;
    if (!is_in_program && sample.mode != PERF_RECORD_MISC_KERNEL) {
        // A guest's addresses are not this machine's.
        return {.ending = Ending::kUnknownMapping};
    }
    if (is_inside_exec_or_exit()) {
        return stack;
    }
    const uint64_t known = read_registers(sample, attributes.sample_regs_user);
    const uint64_t needed =
        register_bit(arch_.pc) | register_bit(arch_.sp) | register_bit(arch_.bp);
    const bool has_copies = (attributes.sample_type & PERF_SAMPLE_STACK_USER) != 0;
    if (has_copies && (known & needed) == needed) {
        copy_ = {
            .registers = registers_,
            .has_all_registers = std::cmp_equal(std::popcount(known), arch_.perf_registers.size()),
            .address = registers_[arch_.sp],
            .bytes = std::as_bytes(std::span(sample.stack))};
        stack.copy = &copy_;
        stack.is_32_bit = sample.register_abi == PERF_SAMPLE_REGS_ABI_32;
        stack.ending = Ending::kComplete;
        return stack;
    }
    if (has_call_stack(attributes)) {
        add_calls(sample);
        stack.chain = Chain::kCalls;
        stack.ending = Ending::kBranchesEnded;
    } else if (!user_frames_.empty()) {
        const size_t most =
            attributes.sample_max_stack != 0 ? attributes.sample_max_stack : PERF_MAX_STACK_DEPTH;
        stack.chain = Chain::kFramePointers;
        stack.ending = kernel_frames_.size() + user_frames_.size() == most
                           ? Ending::kTruncated
                           : Ending::kNoFramePointer;
        stack.link_register = arch_.has_link_register() ? registers_[arch_.return_column] : 0;
    } else if (is_in_program || is_user_part_elsewhere_ ||
               !(has_user_chain(attributes) || (has_copies && sample.registers.empty()))) {
        stack.chain = Chain::kCalls;
        stack.ending = Ending::kNoCallGraph;
    }
    if (is_in_program && user_frames_.empty()) {
        user_frames_.push_back(sample.ip);
    }
    stack.user_frames = user_frames_;
    return stack;
}

}  // namespace erecord
