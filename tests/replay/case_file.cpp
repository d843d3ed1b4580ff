#include "tests/replay/case_file.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <fstream>

namespace erecord {

template <typename Archive>
void serialize(Archive& archive, MappedRange& of) {
    archive(of.start, of.end, of.file_offset, of.device, of.inode, of.path);
}

template <typename Archive>
void serialize(Archive& archive, ProcessStatus& of) {
    archive(of.pid, of.live_threads, of.born_ns);
}

template <typename Archive>
void serialize(Archive& archive, FakeHost::Life& of) {
    archive(of.shown.ranges, of.shown.executable, of.shown.status, of.memory);
}

template <typename Archive>
void serialize(Archive& archive, KernelSymbol& of) {
    archive(of.name, of.module, of.start, of.size);
}

template <typename Archive>
void serialize(Archive& archive, StackCopy& of) {
    archive(of.has_all_registers, of.pc_is_exact, of.kind, of.address, of.gap_address, of.gap_bytes,
            of.runtime_words);
}

template <typename Archive>
void serialize(Archive& archive, RawStack& of) {
    archive(of.ending, of.rules_key, of.is_32_bit, of.was_interpreter_walked,
            of.interpreter_ending);
}

template <typename Archive>
void serialize(Archive& archive, RawEvent& of) {
    archive(of.measured.time_ns, of.measured.tid, of.measured.count, of.measured.values, of.pid,
            of.is_kernel_thread, of.start_time, of.exec_id, of.stack, of.stack_id,
            of.is_unfinished);
}

template <typename Archive>
void serialize(Archive& archive, TapedEvent& of) {
    archive(of.event, of.copy, of.is_count, of.lacks_stack, of.series, of.process_name,
            of.thread_name, of.kernel_frames, of.user_frames, of.interpreter_words, of.memory_words,
            of.registers, of.stack_bytes, of.code);
}

template <typename Archive>
void serialize(Archive& archive, Case& of) {
    archive(of.elf_machine, of.pid, of.start_ns, of.host.time_ns, of.host.lives, of.host.files,
            of.host.vdso_image, of.host.image.text_address, of.host.image.build_id,
            of.host.kernel_symbols, of.tape.events);
}

void Case::save(const std::filesystem::path& folder) {
    std::ofstream file(folder / "case", std::ios::binary);
    cereal::BinaryOutputArchive{file}(*this);
}

void Case::load(const std::filesystem::path& folder) {
    std::ifstream file(folder / "case", std::ios::binary);
    cereal::BinaryInputArchive{file}(*this);
    for (auto& [path, copy] : host.files) {
        copy = folder / copy;
    }
}

}  // namespace erecord
