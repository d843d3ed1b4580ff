#pragma once

#include <vector>

#include "report/annotate/annotation.h"
#include "report/output/output_file.h"
#include "report/profile/totals.h"

namespace ereport {

// With the profile's weights, by key.
struct WeighedAnnotation {
    WeighedAnnotation(const Profile& profile, Annotation unweighed,
                      const SelfAndTotal& of_function);

    Annotation annotation;
    SelfAndTotal totals;
    std::vector<SelfAndTotal> lines;
    std::vector<SelfAndTotal> instructions;
};

// On a terminal it folds what has few samples or none, unless `in_full`.
void write_annotations(const Profile& profile, const Groups& functions,
                       const std::vector<WeighedAnnotation>& annotations, bool in_full,
                       OutputFile& output);
void write_annotations_json(const Profile& profile, const Groups& functions,
                            const std::vector<WeighedAnnotation>& annotations, OutputFile& output);

}  // namespace ereport
