#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/process/host.h"
#include "record/source/perf_data/recorded_files.h"
#include "record/source/perf_data/recorded_kernel.h"
#include "record/source/perf_data/recorded_lives.h"

namespace erecord {

// The machine that a perf.data was recorded on. Its processes are gone, and cannot be asked.
class RecordedHost final : public Host {
public:
    // The references must outlive it. `here` is the machine that reads the file.
    RecordedHost(RecordedFiles recorded_files, RecordedKernel recorded_kernel, Host& here)
        : files(std::move(recorded_files)), kernel(std::move(recorded_kernel)), here_(here) {}

    void on_cgroup(uint64_t id, std::string_view path);

    uint64_t now_ns() override { return lives.now_ns(); }
    uint64_t own_cpu_ns() override { return 0; }
    uint64_t to_unix_ns(uint64_t time_ns) override { return time_ns; }

    // Its events tell when it ends.
    bool has_process(uint32_t /*pid*/) override { return true; }
    std::optional<ProcessStatus> status(uint32_t /*pid*/) override { return std::nullopt; }
    Snapshot snapshot(uint32_t /*pid*/) override { return {}; }
    std::optional<Credentials> credentials(uint32_t /*pid*/) override { return std::nullopt; }
    std::string command_line(uint32_t /*pid*/) override { return ""; }
    std::shared_ptr<const Cgroup> cgroup(uint32_t pid, uint64_t id) override;
    std::vector<uint32_t> threads(uint32_t /*pid*/) override { return {}; }
    std::optional<std::string> thread_name(uint32_t /*tid*/) override { return std::nullopt; }
    std::unique_ptr<ProcessMemory> open_memory(uint32_t pid, uint32_t tid) override;

    RootDirectory root(uint32_t /*pid*/) override { return nullptr; }
    std::optional<FoundFile> find_mapped_file(uint32_t /*pid*/, const RootDirectory& /*root*/,
                                              const MappedRange& range,
                                              uint64_t /*mapped_ns*/) override {
        return files.find(range);
    }
    ecap::Module describe_absent_file(const MappedRange& range) override {
        return files.describe_absent(range);
    }
    ecap::UniqueFd open_debug_file(const std::string& build_id) override {
        return files.open_debug_file(build_id);
    }
    std::string vdso() override;

    KernelImage kernel_image() override { return kernel.image(); }
    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override {
        return kernel.symbol(address);
    }
    std::string kernel_module_build_id(const std::string& name) override {
        return kernel.module_build_id(name);
    }

    RecordedLives lives;
    RecordedFiles files;
    RecordedKernel kernel;

private:
    Host& here_;
    std::map<uint64_t, std::shared_ptr<const Cgroup>> cgroups_;
    std::optional<std::string> vdso_;
};

}  // namespace erecord
