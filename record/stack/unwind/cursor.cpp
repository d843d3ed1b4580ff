#include "record/stack/unwind/cursor.h"

namespace erecord {

Cursor::Cursor(const StackCopy& copy, const Arch& of_code)
    : arch(of_code),
      stack{copy.address, copy.bytes, arch.word_bytes, copy.gap_address, copy.gap_bytes},
      stack_kind(copy.kind),
      pc_is_exact(copy.pc_is_exact),
      runtime_words(copy.runtime_words) {
    if (arch.wide_registers.empty()) {
        registers.set_all(copy.registers.first(arch.pc + 1));
    }
    for (unsigned number = 0; number < arch.wide_registers.size(); ++number) {
        registers.set(number, static_cast<uint32_t>(copy.registers[arch.wide_registers[number]]));
    }
    if (!copy.has_all_registers) {
        const unsigned link = registers.get(arch.return_column) != 0 ? arch.return_column : arch.pc;
        registers.forget(~(register_bit(arch.bp) | register_bit(arch.sp) | register_bit(arch.pc) |
                           register_bit(link)));
    }
}

}  // namespace erecord
