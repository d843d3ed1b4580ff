#pragma once

#include <cstdint>
#include <string>

#include "report/fleet/clickhouse/row_binary.h"
#include "report/fleet/rows.h"

// Ids that follow from contents, so that all pushers agree on them without asking.
namespace ereport::fleet {

StackId hash_of(const void* bytes, size_t size);

// Never 0, which stands for none.
template <typename... Part>
uint64_t content_id(const Part&... parts) {
    std::string bytes;
    (encode(parts, bytes), ...);
    const uint64_t id = hash_of(bytes.data(), bytes.size()).front();
    return id != 0 ? id : 1;
}

}  // namespace ereport::fleet
