#include "record/stack/labels/request_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "format/base/byte_reader.h"
#include "format/base/limits.h"
#include "format/base/text.h"
#include "record/process/load_bias.h"
#include "record/stack/labels/attribute_names.h"
#include "record/stack/labels/context_place.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

// As values.
constexpr std::string_view kUnknown = "[unknown]";
constexpr std::string_view kPastCap = "[other]";

// The two ids of a thread context are bytes, and its attributes are text.
constexpr std::pair<std::string_view, uint16_t> kIds[] = {{"trace_id", ATTRIBUTE_TRACE_ID},
                                                          {"span_id", ATTRIBUTE_SPAN_ID}};

// musl's loader is its C library.
bool is_musl(const Mapping& mapping) {
    return ecap::file_name_of(mapping.binary->description().path).find("musl") !=
               std::string::npos ||
           mapping.binary->linkage().name == "libc.so";
}

}  // namespace

RequestLabels::RequestLabels(std::vector<std::string> keys,
                             std::span<const std::shared_ptr<const Runtime>> runtimes,
                             const Arch& arch, Host& host)
    : runtimes_(runtimes), arch_(arch), host_(host) {
    for (std::string& key : keys) {
        keys_.push_back({std::move(key)});
    }
}

void RequestLabels::on_mapping(const Process& process, const Mapping& mapping,
                               LabelState& state) const {
    const ElfImage* image = mapping.binary->image();
    const std::optional<uint64_t> load_bias = load_bias_of(mapping);
    if (!image || !load_bias) {
        return;
    }
    const ecap::ElfView view(image->elf());
    const bool is_program = mapping.binary == process.executable;
    label_layout& layout = state.layout;
    layout.has_musl |= is_musl(mapping);
    // The loader binds all files to the program's variable, or else to the first library's.
    if (const ContextPlace found = find_context_place(view, is_program);
        found.way != CONTEXT_NONE && (is_program || layout.way != CONTEXT_AT_DISTANCE)) {
        layout.way = found.way;
        layout.place = found.place + (is_program ? 0 : *load_bias);
        number_keys(state);
    }
    for (const auto& runtime : runtimes_) {
        if (is_program && view.machine() == arch_.elf_machine) {
            layout.of_runtime |= runtime->find_labels(
                {image->elf(), view, arch_, mapping.binary->description().path});
        }
    }
    image->release_pages();
}

void RequestLabels::number_keys(LabelState& state) const {
    const std::vector<std::string>& names = state.attribute_names;
    std::ranges::fill(state.layout.attributes, NO_ATTRIBUTE);
    for (size_t key = 0; key < keys_.size(); ++key) {
        const auto* id =
            std::ranges::find(kIds, keys_[key].name, [](const auto& row) { return row.first; });
        const auto named = std::ranges::find(names, keys_[key].name);
        state.layout.attributes[key] = id != std::end(kIds) ? id->second
                                       : named != names.end()
                                           ? static_cast<uint16_t>(named - names.begin())
                                           : uint16_t{NO_ATTRIBUTE};
    }
    state.layout.known_attributes = names.size();
}

// Names are only ever added.
void RequestLabels::read_names(const PlacedEvent& event, LabelState& state) const {
    if (event.process->ended_ns == kForever) {
        std::vector<std::string> names = read_attribute_names(host_, event.pid, event.measured.tid);
        if (names.size() > state.attribute_names.size()) {
            state.attribute_names = std::move(names);
        }
    }
    number_keys(state);
    state.next_read_ns = kForever;
}

// The number of keys where it is not wanted.
size_t RequestLabels::find_key(const label_head& head, const LabelState& state) const {
    return head.key < UNNAMED_KEY
               ? std::min<size_t>(head.key, keys_.size())
               : std::ranges::find(keys_, state.attribute_names[head.key - UNNAMED_KEY],
                                   &Key::name) -
                     keys_.begin();
}

std::string RequestLabels::value_of(const label_head& head, std::string_view bytes, Key& key) {
    key.was_seen = true;
    key.was_capped |= head.state == LABEL_PAST_CAP;
    return head.state == LABEL_PAST_CAP ? std::string(kPastCap)
           : head.state == LABEL_ID     ? ecap::to_hex(bytes)
           : head.state == LABEL_CUT    ? std::string(bytes).append(ecap::limits::kCutMark)
                                        : std::string(bytes);
}

std::span<const RequestLabels::Label> RequestLabels::read(const PlacedEvent& event,
                                                          LabelState& state, bool& has_news) {
    const std::span<const uint64_t> words = event.stack.label_words;
    // The source has yet to be told where they are.
    has_news = words.empty() && state.has_labels() && event.stack.ending != Ending::kNoUserStack;
    bool is_partial = has_news;
    if (event.measured.time_ns >= state.next_read_ns) {
        read_names(event, state);
        has_news = true;
    }
    std::array<std::optional<std::string>, LABEL_KEYS> values;
    ecap::ByteReader reader({reinterpret_cast<const char*>(words.data()), words.size_bytes()},
                            sizeof(uint64_t));
    while (!words.empty() && !reader.at_end()) {
        const auto head = reader.read<label_head>();
        const std::string_view bytes = reader.bytes(head.bytes);
        reader.skip(-size_t{head.bytes} % sizeof(uint64_t));
        const auto is_nameless = [&] {
            return head.key >= UNNAMED_KEY + state.attribute_names.size();
        };
        if (is_nameless() && state.next_read_ns == kForever) {
            read_names(event, state);
            if (is_nameless()) {
                // Or else each sample would wake the recorder to ask again.
                state.layout.known_attributes = ATTRIBUTE_TRACE_ID;
                state.next_read_ns = host_.now_ns() + kSecond;
                has_nameless_ = true;
            }
        }
        has_news |= head.key >= UNNAMED_KEY;
        if (head.state == LABEL_UNREADABLE || is_nameless()) {
            is_partial = true;
        } else if (const size_t key = find_key(head, state); key < keys_.size()) {
            values[key] = value_of(head, bytes, keys_[key]);
        }
    }
    is_partial |= state.next_read_ns != kForever;
    labels_.clear();
    for (size_t key = 0; key < keys_.size(); ++key) {
        if (values[key] || is_partial) {
            labels_.emplace_back(keys_[key].name, values[key].value_or(std::string(kUnknown)));
        }
    }
    return labels_;
}

void RequestLabels::add_warnings(std::vector<std::string>& warnings) const {
    for (const Key& key : keys_) {
        if (key.was_capped) {
            warnings.push_back(
                fmt::format("the label '{}' took more than {} values within a minute, so the later "
                            "ones read {}",
                            ecap::printable(key.name), LABEL_VALUES, kPastCap));
        } else if (has_stopped_ && !key.was_seen) {
            warnings.push_back(
                fmt::format("no sample had the label '{}'; a program sets it by pprof.Do, by "
                            "<erecord/labels.h> or "
                            "in OpenTelemetry's thread context, and case counts",
                            ecap::printable(key.name)));
        }
    }
    if (has_nameless_) {
        warnings.push_back(
            fmt::format("a process ended before the names of its labels were read, or has "
                        "published none in its "
                        "OpenTelemetry process context, so they read {}",
                        kUnknown));
    }
}

}  // namespace erecord
