#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "report/annotate/annotation.h"
#include "report/annotate/frame_index.h"
#include "report/annotate/module_code.h"

namespace ereport {

// Fills an annotation's `code` and `instruction_keys`.
class InstructionLister {
public:
    // The line of a frame that the module's symbols give.
    using LineOf = std::function<SourceLine(const FrameView&)>;

    InstructionLister(const Profile& profile, const FrameIndex& frames, ModuleCode& code,
                      LineOf line_of, bool with_inlined, Annotation& annotation);

    void list();

private:
    struct Part {
        uint64_t end = 0;
        // Or else the function is only inlined into it.
        bool is_own = false;
    };

    void find_sampled_parts();
    void list_part(uint64_t start, Part part);
    std::vector<SourceLine> lines_at(uint64_t address, bool is_own);
    void follow_jump(uint64_t target, uint64_t from);
    void add_samples(const Instruction& instruction, InstructionRow& row);

    const Profile& profile_;
    const FrameIndex& frames_;
    ModuleCode& code_;
    LineOf line_of_;
    bool with_inlined_;
    Annotation& annotation_;
    uint32_t module_ = 0;
    // Those of the function, where it is inlined.
    std::set<std::string_view> symbols_;
    std::map<uint64_t, Part> parts_;
    std::vector<uint64_t> starts_;  // of the parts that are yet to be listed
    std::set<uint64_t> jump_targets_;
    bool has_lost_code_ = false;
};

}  // namespace ereport
