#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "format/base/unique_fd.h"
#include "record/model/kernel_symbol.h"
#include "record/model/mapping.h"
#include "record/model/process_facts.h"
#include "record/process/found_file.h"
#include "record/process/host.h"
#include "record/process/live/cgroup_names.h"

namespace erecord {

// The machine that the recorder runs on, as /proc shows it.
class LiveHost : public Host {
public:
    // The best way to name a kernel address depends on the source.
    using KernelNames = std::function<std::optional<KernelSymbol>(uint64_t address)>;
    explicit LiveHost(KernelNames kernel_names) : kernel_names_(std::move(kernel_names)) {}

    uint64_t now_ns() override;
    uint64_t own_cpu_ns() override;
    uint64_t to_unix_ns(uint64_t time_ns) override;
    bool has_process(uint32_t pid) override;
    std::optional<ProcessStatus> status(uint32_t pid) override;
    Snapshot snapshot(uint32_t pid) override;
    std::optional<Credentials> credentials(uint32_t pid) override;
    std::string command_line(uint32_t pid) override;
    std::shared_ptr<const Cgroup> cgroup(uint32_t pid, uint64_t id) override;
    std::vector<uint32_t> threads(uint32_t pid) override;
    std::optional<std::string> thread_name(uint32_t tid) override;
    std::unique_ptr<ProcessMemory> open_memory(uint32_t pid, uint32_t tid) override;
    std::vector<uint64_t> find_mappings(uint32_t pid, std::string_view word) override;
    RootDirectory root(uint32_t pid) override;
    std::optional<FoundFile> find_mapped_file(uint32_t pid, const RootDirectory& root,
                                              const MappedRange& range,
                                              uint64_t mapped_ns) override;
    ecap::UniqueFd open_debug_file(const std::string& build_id) override;
    std::string vdso() override;
    KernelImage kernel_image() override;
    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override;
    std::string kernel_module_build_id(const std::string& name) override;

private:
    KernelNames kernel_names_;
    CgroupNames cgroups_;
    // By mount id, device and inode.
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, std::weak_ptr<const ecap::UniqueFd>> roots_;
};

}  // namespace erecord
