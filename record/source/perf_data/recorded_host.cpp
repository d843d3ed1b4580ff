#include "record/source/perf_data/recorded_host.h"

#include "record/system/proc/cgroups.h"

namespace erecord {
namespace {

class GoneMemory final : public ProcessMemory {
public:
    bool is_open() const override { return false; }
    size_t read(uint64_t /*address*/, void* /*to*/, size_t /*bytes*/) const override { return 0; }
    bool was_refused() const override { return false; }
};

}  // namespace

void RecordedHost::on_cgroup(uint64_t id, std::string_view path) {
    cgroups_[id] = std::make_shared<Cgroup>(Cgroup{std::string(path), container_id_in(path)});
}

std::shared_ptr<const Cgroup> RecordedHost::cgroup(uint32_t /*pid*/, uint64_t id) {
    const auto known = cgroups_.find(id);
    return known != cgroups_.end() ? known->second : std::make_shared<Cgroup>();
}

std::unique_ptr<ProcessMemory> RecordedHost::open_memory(uint32_t /*pid*/, uint32_t /*tid*/) {
    return std::make_unique<GoneMemory>();
}

std::string RecordedHost::vdso() {
    if (!vdso_) {
        vdso_ = kernel.is_running() ? here_.vdso() : files.read_vdso();
    }
    return *vdso_;
}

}  // namespace erecord
