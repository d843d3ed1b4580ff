#pragma once

#include <cstdint>
#include <vector>

#include "report/annotate/annotator.h"
#include "report/annotate/listing_rows.h"
#include "report/output/page_data.h"

namespace ereport {

// The source and instructions of a page's heaviest functions.
class PageCode {
public:
    PageCode(const Profile& profile, const AnnotateOptions& options);

    const std::vector<Warning>& warnings() const { return warnings_; }
    // Writes `code`. The stacks must keep frames apart.
    void write(const PageStacks& stacks, JsonWriter& json) const;

private:
    struct Listing {
        std::vector<ListingRow> rows;
        RowKeys keys;
    };
    struct Entry {
        uint32_t group = 0;
        Listing source;
        Listing instructions;
        std::vector<Warning> warnings;
    };

    static void write(JsonWriter::Key key, const Listing& listing, const PageStacks& stacks,
                      JsonWriter& json);

    std::vector<Entry> entries_;
    std::vector<Warning> warnings_;
};

}  // namespace ereport
