#include "report/annotate/annotation.h"

#include <algorithm>

namespace ereport {

std::vector<const SourceFile*> Annotation::files() const {
    std::vector<const SourceFile*> found;
    const auto add = [&](const SourceLine& line) {
        if (line.file && std::ranges::find(found, line.file) == found.end()) {
            found.push_back(line.file);
        }
    };
    for (const SourceListing& listing : sources) {
        for (const LineRow& row : listing.rows) {
            add(row.line);
        }
    }
    for (const CodeListing& listing : code) {
        for (const InstructionRow& row : listing.rows) {
            std::ranges::for_each(row.lines, add);
        }
    }
    return found;
}

}  // namespace ereport
