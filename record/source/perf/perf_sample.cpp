#include "record/source/perf/perf_sample.h"

#include "format/base/byte_reader.h"

namespace erecord {

PerfSample::PerfSample(std::string_view body, const Layout& layout) {
    ecap::ByteReader fields(body);
    pid = fields.u32();
    tid = fields.u32();
    time_ns = fields.u64();
    timer_id = layout.has_timer_id ? fields.u64() : 0;
    stream_id = layout.reading_words != 0 ? fields.u64() : 0;
    period = layout.has_period ? fields.u64() : 0;
    if (layout.reading_words != 0) {
        count = ecap::ByteReader(fields.bytes(layout.reading_words * sizeof(uint64_t))).u64();
    }
    call_chain = fields.bytes(fields.u64() * sizeof(uint64_t));
    abi = fields.u64();
    for (const PerfRegister& known : layout.registers.all) {
        registers[known.dwarf_number] = has_registers() ? fields.u64() : 0;
    }
    sp = registers[layout.registers.sp];
    const std::string_view room = fields.bytes(fields.u64());
    stack = room.substr(0, room.empty() ? 0 : fields.u64());
    if (layout.has_link && fields.u64() != PERF_SAMPLE_REGS_ABI_NONE) {
        link = fields.u64();
    }
    cgroup_id = fields.u64();
}

uint64_t PerfSample::time_of(std::string_view body) {
    return ecap::ByteReader(body, sizeof(pid) + sizeof(tid)).u64();
}

}  // namespace erecord
