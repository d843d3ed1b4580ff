#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "record/model/placed_event.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/stack/labels/label_layout.h"
#include "record/stack/runtime/runtime.h"

namespace erecord {

// What is known of where one process keeps its labels. A fork inherits it.
struct LabelState {
    label_layout layout{};
    std::vector<std::string> attribute_names;
    // When to read those again, after they have lacked one.
    uint64_t next_read_ns = kForever;

    bool has_labels() const { return layout.way != CONTEXT_NONE || layout.of_runtime != 0; }
};

// Finds where programs keep the labels of their requests, and reads those that a source has taken.
class RequestLabels {
public:
    using Label = std::pair<std::string, std::string>;

    // What it refers to must outlive it.
    RequestLabels(std::vector<std::string> keys,
                  std::span<const std::shared_ptr<const Runtime>> runtimes, const Arch& arch,
                  Host& host);

    void on_mapping(const Process& process, const Mapping& mapping, LabelState& state) const;
    // They last until the next call. Sets `has_news` where the source is to be told of the state.
    std::span<const Label> read(const PlacedEvent& event, LabelState& state, bool& has_news);

    void on_sampling_stopped() { has_stopped_ = true; }
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    struct Key {
        std::string name;
        bool was_seen = false;
        bool was_capped = false;
    };

    void number_keys(LabelState& state) const;
    void read_names(const PlacedEvent& event, LabelState& state) const;
    size_t find_key(const label_head& head, const LabelState& state) const;
    std::string value_of(const label_head& head, std::string_view bytes, Key& key);

    std::vector<Key> keys_;
    std::span<const std::shared_ptr<const Runtime>> runtimes_;
    const Arch& arch_;
    Host& host_;
    std::vector<Label> labels_;
    bool has_stopped_ = false;
    bool has_nameless_ = false;
};

}  // namespace erecord
