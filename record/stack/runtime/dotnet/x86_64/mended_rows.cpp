#include "record/stack/runtime/dotnet/x86_64/mended_rows.h"

#include <utility>

#include "record/stack/arch/x86_64/conventions.h"

namespace erecord::dotnet {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kWordBytes = 8;
constexpr uint64_t kLongestRoutine = 96;

// A routine in assembly whose unwind data is wrong. It has no symbol, so its code tells it.
struct Routine {
    std::string_view opening;
    // Up to the first byte of its last instruction.
    std::string_view closing;
    Rule (*mend)(const Rule& given, uint64_t offset, std::string_view instruction);
};

// OnHijackTripThread is returned to, and not called. The first word that it pushes becomes the true
// return address, and the second is the frame pointer.
Rule in_hijack(const Rule& given, uint64_t offset, std::string_view /*instruction*/) {
    const int64_t above_sp = given.cfa_offset - static_cast<int64_t>(2 * kWordBytes);
    return offset == 0 || above_sp < 0 ? Rule::end(Ending::kStackSwitch)
                                       : x86::sized_frame(x86::kX86_64, above_sp, above_sp != 0);
}

constexpr std::string_view kChainOpening = "\x48\xc7\xc0\x01\x00\x00\x00\x4c\x21\xd8\x58"sv;

// ResolveWorkerChainLookupAsmStub pops two words that a dispatch stub has pushed. One that fails
// to find the method pushes another before it jumps on.
Rule in_chain_lookup(const Rule& /*given*/, uint64_t offset, std::string_view instruction) {
    const bool has_popped_both =
        instruction.starts_with("\xff\xe0") || instruction.starts_with("\x41\x52");
    const uint64_t words = offset < kChainOpening.size() ? 2 : has_popped_both ? 0 : 1;
    return x86::sized_frame(x86::kX86_64, words * kWordBytes);
}

constexpr Routine kRoutines[] = {
    {"\x50\x55\x53\x41\x57\x41\x56\x41\x55\x41\x54"sv, "\x5b\x5d\xc3"sv, in_hijack},
    {kChainOpening, "\x5a\x41\x52\xe9"sv, in_chain_lookup},
};

class MendedRows final : public RowSource {
public:
    explicit MendedRows(std::unique_ptr<RowSource> given) : given_(std::move(given)) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        std::optional<Row> row = given_->row_at(address, code);
        const uint64_t pc = ecap::raw(address);
        if (!row || pc < kLongestRoutine) {
            return row;
        }
        const std::string_view around =
            code.from(pc - kLongestRoutine).substr(0, 2 * kLongestRoutine);
        for (const Routine& routine : kRoutines) {
            const size_t start = around.rfind(routine.opening, kLongestRoutine);
            const size_t closing = around.find(routine.closing, start);
            if (closing != around.npos && closing + routine.closing.size() > kLongestRoutine) {
                return Row{routine.mend(row->rule, kLongestRoutine - start, code.from(pc)), pc,
                           pc + 1};
            }
        }
        return row;
    }
    bool allows_analysis(ecap::ElfAddress address, const SegmentBytes& code) override {
        return given_->allows_analysis(address, code);
    }

private:
    std::unique_ptr<RowSource> given_;
};

}  // namespace

std::unique_ptr<RowSource> mend_rows(std::unique_ptr<RowSource> rows) {
    return std::make_unique<MendedRows>(std::move(rows));
}

}  // namespace erecord::dotnet
