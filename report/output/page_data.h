#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/output/json_writer.h"
#include "report/profile/comparison.h"
#include "report/profile/totals.h"

namespace ereport {

// The stacks of one profile, or of the two sides of a diff, as one tree that a page can walk.
class PageStacks {
public:
    // Functions have the numbers of their Groups. For a page with code, each frame is a line of its
    // own.
    PageStacks(const Profile& profile, bool keeps_frames_apart);
    // Functions are matched by their lasting names.
    PageStacks(const Profile& before, const Profile& after);

    // The page's number for a stack of the first profile (0) or the second (1).
    uint32_t node(size_t index, uint32_t stack) const { return places_[of_stack_[index][stack]]; }
    // Likewise for a function of a diff.
    uint32_t function(const LastingName& name) const { return function_by_name_.at(name); }
    size_t function_count() const { return functions_.size(); }
    // Where frames are kept apart.
    uint32_t line_of(uint32_t frame) const { return line_of_frame_[frame]; }
    // Writes `texts`, `functions`, `lines` and `nodes`.
    void write(JsonWriter& json) const;

private:
    struct PageFunction {
        TextId name = 0;
        TextId place = 0;
    };
    struct Line {
        uint32_t function = 0;
        TextId file = 0;
        uint32_t number = 0;
        // Where frames are kept apart: which one, and the line that they all share.
        uint32_t frame = 0;
        uint32_t shared = 0;

        bool operator==(const Line&) const = default;
    };

    std::vector<uint32_t> add_functions(const Profile& profile, const Groups& groups,
                                        const Profile* other);
    void add(const Profile& profile, const Profile* other);
    void put_in_order();

    bool keeps_frames_apart_ = false;
    std::vector<uint32_t> line_of_frame_;
    Texts texts_;
    std::vector<PageFunction> functions_ = std::vector<PageFunction>(1);
    std::map<LastingName, uint32_t> function_by_name_;
    Table<Line> lines_;
    KeyTree tree_;
    std::vector<std::vector<uint32_t>> of_stack_;
    // The tree's nodes, parents first and subtrees unbroken; and each node's place among them.
    std::vector<uint32_t> order_;
    std::vector<uint32_t> places_;
};

// Writes `sources`, `requests`, `processes`, `threads`, `timeline`, `residents` and `events`.
void write_samples(const Profile& profile, const PageStacks& stacks, JsonWriter& json);

// Writes `stalls`.
void write_stalls(const Profile& profile, const PageStacks& stacks, JsonWriter& json);

// Writes `events`, with thread 0 for BEFORE and 1 for AFTER.
void write_sides(const Profile& before, const Profile& after, const Comparison& comparison,
                 const PageStacks& stacks, JsonWriter& json);

// Writes `spread`.
void write_spreads(const Profile& before, const Profile& after, const Comparison& comparison,
                   const PageStacks& stacks, JsonWriter& json);

}  // namespace ereport
