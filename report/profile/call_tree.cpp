#include "report/profile/call_tree.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "report/profile/raw_profile.h"

namespace ereport {
namespace {

// Every stack as a path of keys: that of its task's group if there are such, then its frames'.
struct Paths {
    NodeTable nodes;  // `frame` is the key
    std::vector<SelfAndTotal> totals;
    std::vector<std::vector<uint32_t>> children;
};

Paths merge_paths(const Profile& profile, const CallTree& tree) {
    const Grouping::By by = tree.frames.grouping().by;
    KeyTree keys;
    keys.add(profile, tree.frames.members(),
             by == Grouping::By::kModule || by == Grouping::By::kFile);
    Paths paths;
    // By task and stack, so that shared callers are walked once.
    tsl::robin_map<Node, uint32_t, BytesHash> known;
    std::vector<uint32_t> unknown;
    for (const Sample& sample : profile.samples()) {
        const uint32_t task = tree.tasks ? tree.tasks->members()[sample.thread] : 0;
        uint32_t stack = keys.of_stack[sample.stack];
        for (; stack != 0 && !known.contains({task, stack}); stack = keys.nodes[stack].parent) {
            unknown.push_back(stack);
        }
        uint32_t node = stack != 0   ? known.at({task, stack})
                        : tree.tasks ? paths.nodes.intern({0, tree.frames.size() + task})
                                     : 0;
        for (; !unknown.empty(); unknown.pop_back()) {
            node = known[{task, unknown.back()}] =
                paths.nodes.intern({node, keys.nodes[unknown.back()].frame});
        }
        check_table_size(paths.nodes.size(), profile.input_bytes);
        paths.totals.resize(paths.nodes.size());
        paths.totals[node].self += sample.weight;
    }
    paths.totals.resize(paths.nodes.size());
    paths.children.resize(paths.nodes.size());
    for (uint32_t id = paths.nodes.size() - 1; id > 0; --id) {
        paths.totals[id].total += paths.totals[id].self;
        paths.totals[paths.nodes[id].parent].total += paths.totals[id].total;
        paths.children[paths.nodes[id].parent].push_back(id);
    }
    return paths;
}

// Samples on their way along a path.
struct Cursor {
    uint32_t node = 0;
    SelfAndTotal totals;
};

// A row that is still to be written, and the samples behind it.
struct Branch {
    CallTree::Row row;
    std::vector<Cursor> cursors;
};

// Only what is heavy enough is unfolded: the whole of an inverted tree is as large as all stacks
// spelled out.
class TreeBuilder {
public:
    TreeBuilder(const Profile& profile, const TreeOptions& options, CallTree& tree)
        : profile_(profile), options_(options), tree_(tree), paths_(merge_paths(profile, tree)) {
        if (options.root) {
            const auto test = options.root->test_for(profile);
            for (uint32_t id = 0; id < tree.frames.size(); ++id) {
                const TextId name = tree.frames[id].name;
                is_root_.push_back(id != 0 &&
                                   test(name != 0 ? profile.texts[name] : tree.frames.name(id)));
            }
        }
    }

    void build() {
        const std::vector<Cursor> first = tree_.tasks ? task_cursors() : starts_below(0);
        for (const Cursor& cursor : first) {
            whole_ += cursor.totals.total.amount;
        }
        push_branches(first, 0);
        while (!pending_.empty()) {
            const Branch branch = std::move(pending_.back());
            pending_.pop_back();
            tree_.rows.push_back(branch.row);
            check_table_size(tree_.rows.size(), profile_.input_bytes);
            std::vector<Cursor> next;
            for (const Cursor& cursor : branch.cursors) {
                advance(cursor, next);
            }
            push_branches(next, branch.row.depth + 1);
        }
    }

private:
    bool is_task(uint32_t node) const { return paths_.nodes[node].frame >= tree_.frames.size(); }

    std::vector<Cursor> task_cursors() const {
        std::vector<Cursor> cursors;
        for (const uint32_t node : paths_.children[0]) {
            Cursor& cursor = cursors.emplace_back(Cursor{node});
            for (const Cursor& start : starts_below(node)) {
                cursor.totals.total += start.totals.total;
            }
        }
        return cursors;
    }

    // Of a recursive root, the outermost call counts.
    std::vector<Cursor> starts_below(uint32_t top) const {
        std::vector<Cursor> starts;
        for (std::vector<uint32_t> open = paths_.children[top]; !open.empty();) {
            const uint32_t node = open.back();
            open.pop_back();
            const SelfAndTotal& totals = paths_.totals[node];
            if (options_.root ? is_root_[paths_.nodes[node].frame] : !options_.is_inverted) {
                starts.push_back({node, totals});
                continue;
            }
            if (!options_.root) {
                starts.push_back({node, {totals.self, totals.self}});
            }
            open.insert(open.end(), paths_.children[node].begin(), paths_.children[node].end());
        }
        return starts;
    }

    void advance(const Cursor& cursor, std::vector<Cursor>& next) const {
        const uint32_t parent = paths_.nodes[cursor.node].parent;
        if (is_task(cursor.node)) {
            next = starts_below(cursor.node);
        } else if (!options_.is_inverted) {
            for (const uint32_t child : paths_.children[cursor.node]) {
                next.push_back({child, paths_.totals[child]});
            }
        } else if (parent != 0 && !is_task(parent)) {
            next.push_back({parent, {.total = cursor.totals.total}});
        }
    }

    void push_branches(const std::vector<Cursor>& cursors, uint32_t depth) {
        std::map<uint32_t, Branch> by_key;
        for (const Cursor& cursor : cursors) {
            if (!cursor.totals.total.empty()) {
                Branch& branch = by_key[paths_.nodes[cursor.node].frame];
                branch.row.totals.self += cursor.totals.self;
                branch.row.totals.total += cursor.totals.total;
                branch.cursors.push_back(cursor);
            }
        }
        const size_t first = pending_.size();
        const double least = options_.least_percent * static_cast<double>(whole_);
        for (auto& [key, branch] : by_key) {
            if (100 * static_cast<double>(branch.row.totals.total.amount) < least) {
                ++tree_.light_branches;
            } else if (options_.most_depth != 0 && depth >= options_.most_depth) {
                ++tree_.deep_branches;
            } else {
                const bool is_of_task = key >= tree_.frames.size();
                branch.row.groups = is_of_task && tree_.tasks ? &*tree_.tasks : &tree_.frames;
                branch.row.group = is_of_task ? key - tree_.frames.size() : key;
                branch.row.depth = depth;
                pending_.push_back(std::move(branch));
            }
        }
        // The last is written first.
        const std::span added = std::span(pending_).subspan(first);
        std::ranges::stable_sort(added, std::greater(), [](const Branch& branch) {
            const Groups& groups = *branch.row.groups;
            return std::tuple(~branch.row.totals.total.amount, groups.name(branch.row.group),
                              groups.place(branch.row.group));
        });
        if (!added.empty()) {
            added.front().row.is_last = added.back().row.is_first = true;
        }
    }

    const Profile& profile_;
    const TreeOptions& options_;
    CallTree& tree_;
    Paths paths_;
    std::vector<bool> is_root_;
    uint64_t whole_ = 0;
    std::vector<Branch> pending_;
};

}  // namespace

CallTree::CallTree(const Profile& profile, const TreeOptions& options)
    : frames(profile, options.grouping.is_of_frames() ? options.grouping : Grouping()) {
    if (!options.grouping.is_of_frames()) {
        tasks.emplace(profile, options.grouping);
    }
    TreeBuilder(profile, options, *this).build();
}

}  // namespace ereport
