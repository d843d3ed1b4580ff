#pragma once

#include "report/annotate/annotation.h"
#include "report/annotate/frame_index.h"

namespace ereport {

// Fills `sources` and `line_keys`.
void list_lines(const Profile& profile, const Groups& functions, const FrameIndex& frames,
                SourceFinder& sources, Annotation& annotation);

}  // namespace ereport
