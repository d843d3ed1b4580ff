#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/base/unique_fd.h"
#include "record/model/kernel_symbol.h"
#include "record/model/mapping.h"
#include "record/model/process_facts.h"
#include "record/process/found_file.h"

namespace erecord {

// What /proc shows of a process.
struct Snapshot {
    // By address. Empty for a process that is exiting, or that we may not look into.
    std::vector<MappedRange> ranges;
    std::string executable;
    // Read last, so it tells whose the rest is. Empty where no process has the pid.
    std::optional<ProcessStatus> status;
};

// Who a process is in its own eyes.
struct Credentials {
    uint32_t pid = 0;
    std::vector<uint32_t> uids;
    uint64_t start_unix_ns = 0;
};

struct KernelImage {
    // 0 where the kernel hides its addresses.
    uint64_t text_address = 0;
    std::string build_id;
};

class ProcessMemory {
public:
    virtual ~ProcessMemory() = default;
    virtual bool is_open() const = 0;
    // Gives as much as can be read, from the start.
    virtual size_t read(uint64_t address, void* to, size_t bytes) const = 0;
    // It is not open, for want of a privilege.
    virtual bool was_refused() const = 0;
};

// All that the stages ask of the machine whose events they handle. An answer is of now, not of the
// time of any event. A lack of descriptors or memory is told by `note_shortage`.
class Host {
public:
    virtual ~Host() = default;

    // The clock of events, and the CPU time that the stages have used.
    virtual uint64_t now_ns() = 0;
    virtual uint64_t own_cpu_ns() = 0;
    virtual uint64_t to_unix_ns(uint64_t time_ns) = 0;

    virtual bool has_process(uint32_t pid) = 0;
    virtual std::optional<ProcessStatus> status(uint32_t pid) = 0;
    virtual Snapshot snapshot(uint32_t pid) = 0;
    virtual std::optional<Credentials> credentials(uint32_t pid) = 0;
    // Each argument ends in a zero byte. Of a long one, only enough to tell that it must be cut.
    virtual std::string command_line(uint32_t pid) = 0;
    // `id` is its cgroup v2 id at an event, or 0. One that cannot be found has an empty path.
    virtual std::shared_ptr<const Cgroup> cgroup(uint32_t pid, uint64_t id) = 0;
    virtual std::vector<uint32_t> threads(uint32_t pid) = 0;
    virtual std::optional<std::string> thread_name(uint32_t tid) = 0;
    // Through the thread `tid`, or else the first one: either may have ended. Never null.
    virtual std::unique_ptr<ProcessMemory> open_memory(uint32_t pid, uint32_t tid) = 0;

    // Where those of its mappings start, with code or without, whose names hold `word`.
    virtual std::vector<uint64_t> find_mappings(uint32_t /*pid*/, std::string_view /*word*/) {
        return {};
    }

    // Null where the process is not there to ask.
    virtual RootDirectory root(uint32_t pid) = 0;
    // The regular file behind a mapping. `mapped_ns` is when it was mapped, or 0; a file written
    // since then is no longer what was mapped.
    virtual std::optional<FoundFile> find_mapped_file(uint32_t pid, const RootDirectory& root,
                                                      const MappedRange& range,
                                                      uint64_t mapped_ns) = 0;
    // What is known of one that cannot be found, besides its path.
    virtual ecap::Module describe_absent_file(const MappedRange& /*range*/) { return {}; }
    // That of an installed debug package.
    virtual ecap::UniqueFd open_debug_file(const std::string& build_id) = 0;
    // That of 64-bit processes.
    virtual std::string vdso() = 0;

    virtual KernelImage kernel_image() = 0;
    virtual std::optional<KernelSymbol> kernel_symbol(uint64_t address) = 0;
    // Empty where it is not known.
    virtual std::string kernel_module_build_id(const std::string& /*name*/) { return {}; }

    // As much as can be read, from the start.
    std::string read_memory(uint32_t pid, uint64_t address, size_t bytes) {
        std::string contents(bytes, '\0');
        contents.resize(open_memory(pid, pid)->read(address, contents.data(), bytes));
        return contents;
    }
};

}  // namespace erecord
