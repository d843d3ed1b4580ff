#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ereport {

// Seeded anew in each run, so that no capture can be made to collide.
size_t hash_bytes(const void* bytes, size_t size);

struct BytesHash {
    template <typename Row>
    size_t operator()(const Row& row) const {
        static_assert(std::has_unique_object_representations_v<Row>, "padding would be hashed");
        return hash_bytes(&row, sizeof row);
    }
    size_t operator()(std::string_view text) const { return hash_bytes(text.data(), text.size()); }
};

// Distinct rows, numbered in the order of their arrival. Row 0 is the blank one. Rows are the same
// when they are equal, whatever their hashes.
template <typename Row, typename Hash = BytesHash>
class Table {
public:
    Table() {
        ids_.max_load_factor(0.75F);
        intern(Row{});
    }

    uint32_t intern(const Row& row) {
        const auto [found, is_new] = ids_.try_emplace(row, size());
        if (is_new) {
            rows_.push_back(row);
        }
        return found->second;
    }

    // Each keeps its id, also if it comes to equal another.
    template <typename Change>
    void change_rows(Change change) {
        ids_.clear();
        for (uint32_t id = 0; id < size(); ++id) {
            change(rows_[id]);
            ids_.try_emplace(rows_[id], id);
        }
    }

    const Row& operator[](uint32_t id) const { return rows_[id]; }
    uint32_t size() const { return rows_.size(); }

private:
    std::vector<Row> rows_;
    tsl::robin_map<Row, uint32_t, Hash> ids_;
};

// Sorts rows by `key`, and joins those with equal keys by `add(kept, other)`.
template <typename Row, typename Key, typename Add>
void merge_equal(std::vector<Row>& rows, Key key, Add add) {
    std::ranges::sort(rows, {}, key);
    size_t kept = 0;
    for (const Row& row : rows) {
        if (kept > 0 && std::invoke(key, rows[kept - 1]) == std::invoke(key, row)) {
            add(rows[kept - 1], row);
        } else {
            rows[kept++] = row;
        }
    }
    rows.resize(kept);
}

using TextId = uint32_t;

// Distinct strings, all of them printable: this is where a target's bytes become text. Id 0 is "".
class Texts {
public:
    Texts() { intern({}); }
    Texts(Texts&&) noexcept = default;
    Texts& operator=(Texts&&) noexcept = default;

    TextId intern(std::string_view bytes);
    const std::string& operator[](TextId id) const { return texts_[id]; }
    uint32_t size() const { return texts_.size(); }

private:
    std::deque<std::string> texts_;  // never moves what `ids_` points to
    tsl::robin_map<std::string_view, TextId, BytesHash> ids_;
};

}  // namespace ereport
