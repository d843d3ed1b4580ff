#pragma once

#include "report/output/output_file.h"
#include "report/profile/comparison.h"

// One self-contained HTML file: the sources in report/page, and the data that page/types.d.ts
// describes.
namespace ereport {

class PageCode;

// The profile needs all Detail. `code` may be null.
void write_page(const Profile& profile, const EventType& opens_on, const PageCode* code,
                OutputFile& output);

// `comparison` must be by function.
void write_diff_page(const Profile& before, const Profile& after, const Comparison& comparison,
                     const std::vector<Warning>& warnings, OutputFile& output);

}  // namespace ereport
