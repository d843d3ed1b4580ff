#include "record/stack/arch/x86_64/thread_starts.h"

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/stack/unwind/effect.h"

namespace erecord::x86 {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kLongestEntryBytes = 80;
// syscall; test %eax,%eax; jnz past the new thread's code, which opens with xor %ebp,%ebp.
constexpr std::string_view kMuslClone = "\x0f\x05\x85\xc0\x75";
constexpr size_t kMuslTestEnd = 6;

// Where the test of its result ends, or 0. glibc ends its unwind data before the call. The second
// is the same in runtimes that do without libc.
size_t end_of_test(std::string_view code) {
    if (!code.starts_with("\x0f\x05")) {
        return 0;
    }
    if (code.starts_with(kMuslClone) && ecap::slice(code, kMuslTestEnd).starts_with("\x31\xed")) {
        return kMuslTestEnd;
    }
    return code.starts_with("\x0f\x05\x48\x85\xc0\x7c")         ? 9
           : code.starts_with("\x0f\x05\x48\x83\xf8\x00\x74"sv) ? 8
                                                                : 0;
}

}  // namespace

bool is_clone(std::string_view code) {
    return end_of_test(code) != 0;
}

ClonePlace place_after_clone(std::string_view code) {
    for (size_t done = 2; done <= kCloneReachBytes; ++done) {
        const std::string_view call = ecap::slice(code, kCloneReachBytes - done);
        const size_t test_end = end_of_test(call);
        if (done < test_end) {
            return ClonePlace::kInTest;
        }
        if (test_end == kMuslTestEnd &&
            done < test_end + static_cast<uint8_t>(call[test_end - 1])) {
            return ClonePlace::kInNewThread;
        }
    }
    return ClonePlace::kNone;
}

bool is_in_entry_code(uint64_t at, uint64_t entry, const SegmentBytes& code, const Arch& arch) {
    if (entry == 0 || at - entry >= kLongestEntryBytes) {
        return false;
    }
    // Entry code never sets up a frame, so a prologue starts another function.
    const MachineCode text{entry, code.from(entry)};
    if (text.bytes.substr(0, at - entry + 4).find("\x55\x48\x89\xe5") != text.bytes.npos) {
        return false;
    }
    // musl's calls a function that comes right after it, and does not return.
    uint64_t end = UINT64_MAX;
    for (uint64_t address = entry; arch.effect_at && address <= at;) {
        const Effect effect = arch.effect_at(text, address);
        address += effect.length;
        if (effect.flow == Effect::Flow::kCall && effect.way == Effect::Way::kDirect &&
            effect.target >= address) {
            end = std::min(end, effect.target);
        } else if (!effect.goes_to_next()) {
            end = std::min(end, address);
        }
    }
    return at < end;
}

}  // namespace erecord::x86
