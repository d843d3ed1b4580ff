#include "report/fleet/push/content_id.h"

#include <xxhash.h>

namespace ereport::fleet {

StackId hash_of(const void* bytes, size_t size) {
    const XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return {hash.low64, hash.high64};
}

}  // namespace ereport::fleet
