#include "record/source/perf/musl_threads.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "bpf/arch/chosen_arch.h"
#include "record/system/files.h"

namespace erecord {
namespace {

constexpr int kMostThreads = 1024;
// A static program has musl's variables after its own.
constexpr uint64_t kSearchedBytes = 32 << 10;

// Zeros where it cannot be read.
template <typename Value>
Value load(const ecap::UniqueFd& file, uint64_t address) {
    Value value{};
    return ::pread(file.get(), &value, sizeof(value), static_cast<off_t>(address)) > 0 ? value
                                                                                       : Value{};
}

uint64_t find_in_auxv(const ecap::UniqueFd& auxv, uint64_t type) {
    const auto entries = load<std::array<Elf64_auxv_t, 48>>(auxv, 0);
    const auto* found = std::ranges::find(entries, type, &Elf64_auxv_t::a_type);
    return found != entries.end() ? found->a_un.a_val : 0;
}

// Of the loader, which is musl itself, or else of the program.
uint64_t find_end_of_variables(const ecap::UniqueFd& memory, const ecap::UniqueFd& auxv) {
    const uint64_t loader = find_in_auxv(auxv, AT_BASE);
    const uint64_t start = loader ? loader : find_in_auxv(auxv, AT_PHDR) - sizeof(Elf64_Ehdr);
    const auto header = load<Elf64_Ehdr>(memory, start);
    const auto segments = load<std::array<Elf64_Phdr, 16>>(memory, start + header.e_phoff);
    uint64_t end = 0;
    for (const Elf64_Phdr& segment :
         std::span(segments).first(std::min<size_t>(header.e_phnum, segments.size()))) {
        end = segment.p_type == PT_LOAD ? segment.p_vaddr + segment.p_memsz : end;
    }
    return end + (header.e_type == ET_DYN ? start : 0);
}

// A block that the loader has given up for a larger one has neither keys nor variables.
bool is_thread(const ecap::UniqueFd& memory, uint64_t block) {
    const auto word = [&](uint64_t address) { return load<uint64_t>(memory, address); };
    const uint64_t next = word(block + MUSL_NEXT_THREAD);
    return word(next + MUSL_NEXT_THREAD - sizeof(uint64_t)) == block && word(next) == next &&
           (word(block + MUSL_KEYS) != 0 || word(word(block + MUSL_BLOCKS)) != 0);
}

// In its own pid namespace.
uint64_t read_own_id(const ecap::UniqueFd& status) {
    const auto bytes = load<std::array<char, 4096>>(status, 0);
    const std::string_view text(bytes.data(), bytes.size());
    const size_t line = text.find("\nNSpid:");
    const std::string_view ids = text.substr(0, line == text.npos ? 0 : text.find('\n', line + 1));
    return to_number(ids.substr(ids.rfind('\t') + 1));
}

}  // namespace

uint64_t find_first_musl_thread(const ecap::UniqueFd& memory, const ecap::UniqueFd& auxv) {
    using Words = std::array<uint64_t, 512>;
    const uint64_t end = find_end_of_variables(memory, auxv);
    for (uint64_t done = 0; done < std::min(kSearchedBytes, end); done += sizeof(Words)) {
        uint64_t address = (end - 1 - done) / sizeof(Words) * sizeof(Words);
        for (const uint64_t word : load<Words>(memory, address)) {
            if (word == address && is_thread(memory, address)) {
                return address;
            }
            address += sizeof(word);
        }
    }
    return 0;
}

uint64_t find_musl_thread(const ecap::UniqueFd& memory, const ecap::UniqueFd& status,
                          uint64_t first) {
    const uint64_t id = read_own_id(status);
    uint64_t block = first;
    for (int count = 0;
         count < kMostThreads && id != 0 && block != 0 && (count == 0 || block != first); ++count) {
        if (load<uint32_t>(memory, block + MUSL_THREAD_ID) == id) {
            return is_thread(memory, block) ? block : 0;
        }
        block = load<uint64_t>(memory, block + MUSL_NEXT_THREAD);
    }
    return 0;
}

}  // namespace erecord
