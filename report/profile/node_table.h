#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/table.h"

namespace ereport {

struct Node {
    uint32_t parent = 0;
    uint32_t frame = 0;

    bool operator==(const Node&) const = default;
};

// A prefix tree of stacks. A stack is the id of its leaf, and a parent's id is below its child's.
// Most nodes are their parent's only child, so only later children are looked up by hash.
class NodeTable {
public:
    uint32_t intern(const Node& node) {
        if (node == Node{}) {
            return 0;
        }
        uint32_t& first = first_children_[node.parent];
        if (first == 0) {
            first = size();
            return add(node);
        }
        if (node == rows_[first]) {
            return first;
        }
        const auto [found, is_new] = later_children_.try_emplace(node, size());
        return is_new ? add(node) : found->second;
    }

    const Node& operator[](uint32_t id) const { return rows_[id]; }
    uint32_t size() const { return rows_.size(); }

private:
    uint32_t add(const Node& node) {
        rows_.push_back(node);
        first_children_.push_back(0);
        return size() - 1;
    }

    std::vector<Node> rows_{Node{}};
    std::vector<uint32_t> first_children_{0};
    tsl::robin_map<Node, uint32_t, BytesHash> later_children_;
};

}  // namespace ereport
