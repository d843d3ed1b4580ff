#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "report/annotate/annotation.h"
#include "report/annotate/frame_index.h"

namespace ereport {

class ModuleCode;

struct AnnotateOptions {
    SymbolOptions symbols;
    SourcePlaces places;
    // Otherwise no source file is opened, and lines have only their numbers.
    bool with_source = true;
    bool with_instructions = false;
    bool with_instructions_for_want_of_lines = false;
    bool in_intel_syntax = false;
    bool with_inlined = true;
};

// Throws where instructions cannot be had of any module.
void require_disassembler();

class Annotator {
public:
    Annotator(const Profile& profile, const AnnotateOptions& options);
    ~Annotator();

    const Groups& functions() const { return functions_; }
    Annotation annotate(uint32_t group);
    // About no function in particular.
    std::vector<Warning> warnings() const;

private:
    void add_instructions(Annotation& annotation);

    const Profile& profile_;
    const AnnotateOptions& options_;
    Groups functions_;
    FrameIndex frames_;
    FileFinder finder_;
    SourceFinder sources_;
    std::map<uint32_t, std::unique_ptr<ModuleCode>> code_;
    Texts texts_;
};

}  // namespace ereport
