#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "format/capture/columns.h"
#include "record/aggregate/segment_tables.h"

namespace erecord {

// Defines rows of an ended segment again in the next, from its own tables: the code and the
// processes that they were made from may be long gone.
class RowCarrier {
public:
    // `from` has kept its rows, and is flushed. Both must outlive it.
    RowCarrier(const SegmentTables& from, SegmentTables& to);

    void carry(ecap::SeriesRow& row);

private:
    // An address, a module, flags, and each function and line of the name.
    using FrameContent = std::tuple<uint64_t, uint32_t, uint32_t, std::vector<uint32_t>>;

    uint32_t module_id(uint32_t old);
    uint32_t process_id(uint32_t old);
    uint32_t frame_id(uint32_t old);
    uint32_t stack_id(uint32_t old);

    const SegmentTables& from_;
    SegmentTables& to_;
    // By old id; 0 until it is carried.
    std::vector<uint32_t> modules_, processes_, frames_, nodes_;
    std::vector<const SegmentTables::NameKey*> process_keys_;
    // What is carried gets rows apart from fresh ones, whose addresses may mean other code. These
    // join the two again at the next segment.
    std::map<std::string, uint32_t> modules_by_content_;
    std::map<FrameContent, uint32_t> frames_by_content_;
};

}  // namespace erecord
