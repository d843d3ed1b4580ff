#pragma once

#include "report/output/output_file.h"
#include "report/profile/call_tree.h"

namespace ereport {

void write_tree(const Profile& profile, const TreeOptions& options, const CallTree& tree,
                OutputFile& output);
// The rows are a flat list, as JSON readers refuse what nests as deep as stacks do.
void write_tree_json(const Profile& profile, const TreeOptions& options, const CallTree& tree,
                     OutputFile& output);

}  // namespace ereport
