#pragma once

#include <optional>

#include "record/model/mapping.h"
#include "record/process/binary.h"

namespace erecord {

// Added to a link-time address of the mapping's file, it gives the run-time one.
inline std::optional<uint64_t> load_bias_of(const Mapping& mapping) {
    for (const ecap::LoadSegment& segment : mapping.binary->description().segments) {
        const uint64_t offset = ecap::raw(segment.offset);
        if (offset < mapping.file_offset + (mapping.end - mapping.start) &&
            mapping.file_offset < offset + segment.size) {
            return mapping.start + (offset - mapping.file_offset) - ecap::raw(segment.address);
        }
    }
    return std::nullopt;
}

}  // namespace erecord
