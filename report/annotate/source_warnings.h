#pragma once

#include <map>
#include <vector>

#include "report/annotate/source_finder.h"

namespace ereport {

// What annotating has to tell: each warning once, and one for all files that have the same fault.
class SourceWarnings {
public:
    void add(const std::vector<Warning>& warnings);
    void add(const std::vector<const SourceFile*>& files);
    void append_to(std::vector<Warning>& warnings) const;

private:
    std::vector<Warning> warnings_;
    std::map<SourceCheck, std::vector<const SourceFile*>> files_;
};

}  // namespace ereport
