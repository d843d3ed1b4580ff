#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "record/model/mapping.h"
#include "record/process/binary.h"
#include "record/process/elf_image.h"
#include "record/process/found_file.h"
#include "record/process/host.h"
#include "record/process/process.h"

namespace erecord {

// The kernel's event could not name the file, as when its path is too long. /proc can.
bool lacks_file(const MappedRange& range);

// Identifies mapped files, once each however many processes map them, and bounds what stays open.
class BinaryCache {
public:
    explicit BinaryCache(Host& host) : host_(host) {}

    // Takes no more than its share of what the process's limits leave now.
    void fit_limits();

    // Never null: a file that cannot be reached gets a Binary with no identity. It begins a turn.
    std::shared_ptr<Binary> identify(Process& process, const MappedRange& range,
                                     uint64_t mapped_ns);

    // The Binary that stands for all of a process's code that has no file.
    std::shared_ptr<Binary> anonymous_code(Process& process);

    // Opens the mapping's file again if need be, and if it can.
    void keep_open(const Process& process, const Mapping& mapping) {
        mapping.binary->last_turn_ = turn_;
        if (!mapping.binary->image()) {
            reopen(process, mapping);
        }
    }
    // Pointers into images and tables last until the next turn, which all of these begin.
    void begin_turn() { ++turn_; }
    void trim(uint64_t now_ns);
    // For a shortage.
    void close_half();

    // How often an event has told of a file that was not open already.
    uint64_t unfamiliar_files() const { return unfamiliar_files_; }
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    using MappedInode = std::tuple<uint64_t, uint64_t, uint64_t>;
    // The last search for a mapped file that found it.
    struct Find {
        std::weak_ptr<Binary> binary;
        std::weak_ptr<const ecap::UniqueFd> root;
        std::string path;
        uint64_t began_ns = 0;
    };
    struct Room {
        size_t files = 0;
        uint64_t bytes = 0;
    };

    std::shared_ptr<Binary> recall(const Find& find, const Process& process,
                                   const MappedRange& range, uint64_t mapped_ns) const;
    bool is_jit_memfd(Process& process, const MappedRange& range);
    std::shared_ptr<Binary> identify_file(Process& process, const MappedRange& range,
                                          uint64_t mapped_ns);
    std::shared_ptr<Binary> open(Process& process, const MappedRange& range, const FoundFile& file);
    void count_opening(const ElfImage& image);
    void make_room(uint64_t bytes);
    void evict(Room room);
    std::shared_ptr<Binary> vdso(const Process& process, const MappedRange& range);
    std::shared_ptr<Binary> unreachable(const MappedRange& range);
    void reopen(const Process& process, const Mapping& mapping);

    Host& host_;
    std::map<FileVersion, std::shared_ptr<Binary>> files_;
    // Also for a file that is gone by the time that we hear of another mapping of it.
    std::map<MappedInode, Find> by_mapped_inode_;
    std::map<ecap::Module, std::weak_ptr<Binary>> unreachable_;
    std::shared_ptr<Binary> vdso_;
    std::shared_ptr<Binary> vdso_32_;
    // By pid.
    std::vector<bool> has_had_jit_;
    // Long recordings meet more files than should stay open.
    Room most_{512, UINT64_MAX};
    Room open_;
    uint64_t turn_ = 0;
    uint64_t last_trim_turn_ = 0;
    // The last file would not fit even alone, so closing others is of no use.
    bool was_too_large_ = false;
    std::set<std::string> warnings_;
    uint64_t last_trim_ns_ = 0;
    uint64_t openings_ = 0;
    uint64_t unfamiliar_files_ = 0;
    size_t opened_since_trim_ = 0;
};

}  // namespace erecord
