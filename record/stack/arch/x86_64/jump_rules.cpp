#include "record/stack/arch/x86_64/jump_rules.h"

#include <algorithm>

#include "record/model/ending.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/arch/x86_64/planted_returns.h"
#include "record/stack/unwind/registers.h"

namespace erecord::x86 {
namespace {

using namespace std::string_view_literals;

// Keeps the part of the row that holds `address`. True if that is the one from `boundary` on.
bool split(Row& row, uint64_t address, uint64_t boundary) {
    (address < boundary ? row.end : row.start) = boundary;
    return address >= boundary;
}

bool is_frameless(const Rule& rule, const Arch& arch) {
    return rule == sized_frame(arch, 0);
}

// Only __builtin_eh_return makes a compiler save the two registers that a handler receives, and no
// other that calls may change.
bool can_install_handler(const Rule& rule, const Arch& arch) {
    const unsigned dx = &arch == &kX86_64 ? 1 : 2;
    const unsigned cx = 3 - dx;
    return rule.link == Rule::Link::kCall && rule.restores(0) && rule.restores(dx) &&
           !rule.restores(cx);
}

// Its CFA is no address on a stack but that of the jmp_buf or ucontext.
bool describes_jump_target(const Rule& rule, const Arch& arch) {
    return rule.link == Rule::Link::kCall && rule.cfa.empty() && rule.cfa_offset == 0 &&
           rule.restores(arch.sp) && arch.rests_on_scratch_register(rule);
}

}  // namespace

void correct_for_exceptions(Row& row, uint64_t address, std::string_view code, const Arch& arch) {
    if (!can_install_handler(row.rule, arch)) {
        return;
    }
    const uint64_t length = row.end - row.start;
    const std::string_view after = code.substr(std::min<uint64_t>(length, code.size()));
    // It ends with mov %rcx,%rsp, and then ret or pop %rcx; jmp *%rcx.
    const std::string_view move = &arch == &kX86_64 ? "\x48\x89\xcc" : "\x89\xcc";
    if (row.rule.cfa_register != arch.bp) {
        const std::string_view tail[] = {move, "\xc3", "\x59\xff\xe1", "\xff\xe1"};
        // The ret of its plain epilogue still lists rbp.
        if (starts_with_any(code, tail) && !row.rule.restores(arch.bp)) {
            row.rule = Rule::end(Ending::kStackSwitch);
        }
        return;
    }
    if (!after.starts_with(move)) {
        return;
    }
    // The handler is installed once the search has returned _URC_INSTALL_CONTEXT: cmp $7,%eax.
    const size_t verdict = code.substr(0, length).rfind("\x83\xf8\x07");
    if (split(row, address, row.start + (verdict == code.npos ? 0 : verdict))) {
        row.rule.link = Rule::Link::kCatch;
        row.rule.saved.clear();
        row.rule.computed.clear();
        row.rule.lost = kAllRegisters;
    }
}

void correct_for_libc(Row& row, uint64_t address, std::string_view code, const Arch& arch) {
    code = code.substr(0, row.end - row.start);
    if (describes_jump_target(row.rule, arch)) {
        // longjmp is still on its caller's stack until mov %r8,%rsp, and sets rbp after that.
        constexpr std::string_view kLeave = "\x4c\x89\xc4\x4c\x89\xcd";
        const size_t leaves = code.find(kLeave);
        if (leaves == code.npos || split(row, address, row.start + leaves + kLeave.size() / 2)) {
            row.rule = Rule::end(Ending::kStackSwitch);
        } else {
            row.rule = sized_frame(arch, 0);
            row.rule.lost = ~(register_bit(arch.bp));
        }
    } else if (is_frameless(row.rule, arch)) {
        // swapcontext loads rsp from the ucontext in rdx, or in older releases in rsi.
        constexpr std::string_view kLoads[] = {"\x48\x8b\xa2\xa0\0\0\0"sv,
                                               "\x48\x8b\xa6\xa0\0\0\0"sv};
        const size_t leaves = std::min(code.find(kLoads[0]), code.find(kLoads[1]));
        // setcontext returns by xor %eax,%eax; ret, under a row of its own with its error path.
        constexpr std::string_view kReturn = "\x31\xc0\xc3";
        const bool ends_setcontext = code.starts_with("\x31\xc0\xc3\x48\x8b\x0d") &&
                                     code.ends_with("\x64\x89\x01\x48\x83\xc8\xff\xc3");
        if (is_fiber_exit(code)) {
            row.rule = Rule::end(Ending::kComplete);
        } else if (ends_setcontext) {
            if (!split(row, address, row.start + kReturn.size())) {
                row.rule = Rule::end(Ending::kStackSwitch);
            }
        } else if (leaves != code.npos &&
                   split(row, address, row.start + leaves + kLoads[0].size())) {
            row.rule = Rule::end(Ending::kStackSwitch);
        }
    }
}

}  // namespace erecord::x86
