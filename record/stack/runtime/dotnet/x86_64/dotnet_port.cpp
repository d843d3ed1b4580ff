#include "record/stack/runtime/dotnet/x86_64/dotnet_port.h"

#include <elf.h>

#include <array>

#include "format/base/byte_reader.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/runtime/dotnet/reads.h"
#include "record/stack/runtime/dotnet/x86_64/mended_rows.h"

// CoreCLR describes its frames as Windows does, on Linux too: by an UNWIND_INFO, whose codes undo
// the prologue from its last instruction to its first. An epilogue is known by its instructions.
namespace erecord::dotnet {
namespace {

using namespace std::string_view_literals;

constexpr uint32_t kWordBytes = 8;
constexpr size_t kInfoHeaderBytes = 4;
constexpr size_t kCodeBytes = 2;
constexpr uint64_t kMostFrameBytes = 1 << 30;
// In instructions and unwind codes.
constexpr uint8_t kRbpNumber = 5;

enum Operation : uint8_t {
    kPush = 0,
    kAllocateLarge = 1,
    kAllocateSmall = 2,
    kSetFramePointer = 3,
    kSave = 4,
    kSaveFar = 5,
    kSaveVector = 8,
    kSaveVectorFar = 9,
    kSetFarFramePointer = 11,
};

// A return, or a tail call through a cell.
constexpr std::string_view kExits[] = {"\xc3"sv, "\xf3\xc3"sv, "\xff\x25"sv};
// Before .NET 10: vzeroupper; mov N(%rdi),%rbp; mov %rbp,N(%rsp); lea N(%rbp),%rbp.
constexpr std::string_view kParentSearch[] = {
    "\xc5\xf8\x77"sv,     "\x48\x8b\x2f"sv,     "\x48\x8b\x6f"sv,
    "\x48\x8b\xaf"sv,     "\x48\x89\x2c\x24"sv, "\x48\x89\x6c\x24"sv,
    "\x48\x89\xac\x24"sv, "\x48\x8d\x6d"sv,     "\x48\x8d\xad"sv};

std::optional<Function> read_function(TargetMemory& memory, uint64_t base, std::string_view entry) {
    constexpr size_t kUsualBytes = 32;
    ecap::ByteReader fields(entry);
    const uint64_t start = base + fields.u32();
    const uint64_t end = base + fields.u32();
    const uint64_t place = base + fields.u32();
    if (!fields.ok() || start >= end) {
        return std::nullopt;
    }
    std::string info = memory.read(place, kUsualBytes);
    const size_t size = kInfoHeaderBytes + kCodeBytes * field<uint8_t>(info, 2);
    if (size > info.size()) {
        info = memory.read(place, size);
    }
    const bool is_version_1 = (field<uint8_t>(info, 0) & 7) == 1;
    if (info.size() < size || !is_version_1) {
        return std::nullopt;
    }
    return Function{start, end, info.substr(0, size)};
}

bool leaves(const Function& function, uint64_t pc, std::string_view code) {
    const auto [first, second, modrm] =
        std::array{field<uint8_t>(code, 0), field<uint8_t>(code, 1), field<uint8_t>(code, 2)};
    if (first == 0xe9) {
        const uint64_t target = pc + 5 + field<int32_t>(code, 1);
        return target <= function.start || target >= function.end;
    }
    // Any other tail call has a REX.W prefix, which the jump of a switch lacks.
    return x86::starts_with_any(code, kExits) ||
           ((first & 0xf8) == 0x48 && second == 0xff && (modrm & 0x38) == 0x20);
}

// Until an epilogue has moved the stack pointer, the frame is whole. Only epilogues pop.
std::optional<FrameShape> in_epilogue(const Function& function, uint64_t pc,
                                      std::string_view code) {
    FrameShape shape;
    while (true) {
        const bool is_high = code.starts_with('\x41');
        const auto opcode = field<uint8_t>(code, is_high);
        if ((opcode & 0xf8) != 0x58) {
            break;
        }
        shape.above_sp += kWordBytes;
        const bool is_rbp = !is_high && (opcode & 7) == kRbpNumber;
        shape.saved_bp += is_rbp || shape.saved_bp != 0 ? kWordBytes : 0;
        code.remove_prefix(1 + is_high);
    }
    return shape.above_sp != 0 || leaves(function, pc, code) ? std::optional(shape) : std::nullopt;
}

// A method that was entered by on-stack replacement has the frame of its first version above its
// own. Its codes tell of that one too, as made before its first instruction.
std::optional<FrameShape> undo_prologue(std::string_view info, uint64_t offset) {
    uint64_t bytes = 0;
    uint64_t inherited_bytes = 0;
    std::optional<uint64_t> bp_place;
    bool is_sized = true;
    ecap::ByteReader codes(info, kInfoHeaderBytes);
    while (!codes.at_end()) {
        const uint8_t done_at = codes.u8();
        const uint8_t code = codes.u8();
        const uint8_t argument = code >> 4;
        const bool is_done = done_at <= offset;
        uint64_t grown = 0;
        switch (code & 0xf) {
            case kPush:
                bp_place = is_done && argument == kRbpNumber ? bytes : bp_place;
                grown = kWordBytes;
                break;
            case kAllocateLarge:
                grown = argument == 0 ? uint64_t{codes.u16()} * kWordBytes : codes.u32();
                break;
            case kAllocateSmall:
                grown = (argument + uint64_t{1}) * kWordBytes;
                break;
            case kSetFarFramePointer:
                codes.u32();
                [[fallthrough]];
            case kSetFramePointer:
                is_sized &= !is_done;
                break;
            case kSave:
            case kSaveVector:
                codes.u16();
                break;
            case kSaveFar:
            case kSaveVectorFar:
                codes.u32();
                break;
            default:
                return std::nullopt;
        }
        bytes += is_done ? grown : 0;
        inherited_bytes += done_at == 0 ? grown : 0;
    }
    if (!codes.ok() || bytes > kMostFrameBytes || (!is_sized && !bp_place)) {
        return std::nullopt;
    }
    // The JIT saves the frame pointer only to set it up, and points it at the first word it pushes.
    const bool is_linked = bp_place && (!is_sized || offset >= field<uint8_t>(info, 1));
    return FrameShape{
        .above_sp = is_sized ? static_cast<uint32_t>(bytes) : FrameShape::kNoSize,
        .above_bp = is_linked ? static_cast<uint32_t>(inherited_bytes + kWordBytes) : 0,
        .saved_bp = bp_place ? static_cast<uint32_t>(bytes - *bp_place) : 0};
}

std::optional<FrameShape> shape_at(const Function& function, uint64_t pc,
                                   std::string_view instructions) {
    const std::optional<FrameShape> leaving = in_epilogue(function, pc, instructions);
    return leaving ? leaving : undo_prologue(function.unwind_info, pc - function.start);
}

// From .NET 10 on, a funclet's caller sets the frame pointer, and the funclet leaves it alone.
bool has_methods_bp(const Function& funclet, uint64_t pc, std::string_view instructions) {
    const std::optional<FrameShape> body = shape_at(funclet, funclet.end, {});
    const std::optional<FrameShape> here = shape_at(funclet, pc, instructions);
    return (body && body->saved_bp == 0) ||
           (here && here->above_bp != 0 && !x86::starts_with_any(instructions, kParentSearch));
}

}  // namespace

const Port kX86_64Port{.elf_machine = EM_X86_64,
                       .entry_bytes = 12,
                       .most_stub_words = 2,
                       .barrier_page_start = "\xc3",
                       .read_function = read_function,
                       .shape_at = shape_at,
                       .has_methods_bp = has_methods_bp,
                       .return_to = return_as_told,
                       .mend_rows = mend_rows};

}  // namespace erecord::dotnet
