#pragma once

#include "format/capture.pb.h"
#include "format/capture/capture_reader.h"

namespace ecap {

Origin origin_of(const pb::Origin& row);
RecorderCost cost_of(const pb::Health& health);

}  // namespace ecap
