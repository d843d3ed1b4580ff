#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "record/process/binary.h"
#include "record/process/process.h"

namespace erecord {

// The Binary that stands for all of a process's code that has no file.
std::shared_ptr<Binary> anonymous_code(Process& process);

// Identifies mapped files, once each however many processes map them, and bounds what stays open.
class BinaryCache {
public:
    // Never null: a file that cannot be reached gets a Binary with no identity.
    std::shared_ptr<Binary> identify(Process& process, const MappedRange& range,
                                     uint64_t mapped_ns);

    // The mapping's rules, opening its file again if need be. Null where that fails.
    UnwindTable* unwind_table(const Process& process, const Mapping& mapping) {
        if (!mapping.binary->image()) {
            reopen(process, mapping);
        }
        return mapping.binary->unwind_table();
    }

    // Evicts. No pointer into a Binary's image or table survives this.
    void trim(uint64_t now_ns);

private:
    using MappedInode = std::tuple<uint64_t, uint64_t, uint64_t>;

    std::shared_ptr<Binary> vdso(const Process& process, const MappedRange& range);
    std::shared_ptr<Binary> unreachable(const MappedRange& range);
    void reopen(const Process& process, const Mapping& mapping);

    std::map<FileVersion, std::shared_ptr<Binary>> files_;
    // For a file that is gone by the time that we hear of another mapping of it.
    std::map<MappedInode, std::weak_ptr<Binary>> by_mapped_inode_;
    std::map<std::string, std::weak_ptr<Binary>> unreachable_;
    std::shared_ptr<Binary> vdso_;
    std::shared_ptr<Binary> vdso_32_;
    uint64_t last_trim_ns_ = 0;
    size_t opened_since_trim_ = 0;
};

}  // namespace erecord
