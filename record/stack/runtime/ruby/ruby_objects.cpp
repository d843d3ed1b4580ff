#include "record/stack/runtime/ruby/ruby_objects.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <utility>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/ruby/ruby_layout.h"

namespace erecord {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kHeaderBytes = TEXT_HEADER_WORDS * kWord;
constexpr uint64_t kIdsPerPage = 512;
constexpr uint64_t kMostVariables = 512;
constexpr size_t kShapeBytes = 32;
// Into the VM and the collector's state.
constexpr size_t kReachBytes = 2048;

bool look_like_collector_counts(const __u64* counts) {
    const auto start_s = std::bit_cast<double>(counts[COLLECTOR_START_TIME]);
    const uint64_t reason = counts[COLLECTOR_REASON];
    return are_collector_counts(counts) && counts[COLLECTOR_RUNS] <= UINT32_MAX &&
           counts[COLLECTOR_MINOR] != 0 && start_s > 1e-6 && start_s < 1e9 &&
           static_cast<uint32_t>(reason) <= 1 && reason >> 40 != 0 && reason >> 56 == 0;
}

bool is_module(uint64_t flags) {
    return RUBY_TYPE(flags) == RUBY_CLASS || RUBY_TYPE(flags) == RUBY_MODULE;
}

}  // namespace

RubyObjects::RubyObjects(const RubyBuild& build, const InstanceContext& context)
    : build_(build),
      version_(build.version),
      load_bias_(context.load_bias),
      memory_(context.memory) {}

std::optional<std::string> RubyObjects::text(uint64_t address) {
    auto header = memory_.object(address, kHeaderBytes);
    if (header && RUBY_TYPE((*header)[0]) == RUBY_ARRAY) {
        address = memory_.word(ruby_elements(address, header->data()));
        header = memory_.object(address, kHeaderBytes);
    }
    if (!header || RUBY_TYPE((*header)[0]) != RUBY_STRING) {
        return std::nullopt;
    }
    return memory_.bytes(ruby_text(&version_.layout, address, header->data()),
                         TargetMemory::kMostTextBytes);
}

uint64_t RubyObjects::element(uint64_t array, uint64_t index) {
    const auto header = memory_.object(array, kHeaderBytes);
    if (!header || RUBY_TYPE((*header)[0]) != RUBY_ARRAY) {
        return 0;
    }
    const uint64_t flags = (*header)[0];
    const uint64_t length =
        flags & RUBY_STORAGE_FLAG ? flags >> 15 & version_.embedded_length_mask : (*header)[2];
    return index < length ? memory_.word(ruby_elements(array, header->data()) + index * kWord) : 0;
}

// The table is an array of pages, which hold a string and a symbol for each ID.
std::optional<std::string> RubyObjects::name_in(uint64_t table, uint64_t serial) {
    return text(element(element(table, serial / kIdsPerPage), serial % kIdsPerPage * 2));
}

// No build exports it. It is the one place in the data with a count of IDs, a hash table, and then
// an array in which each operator has its own character as its ID.
void RubyObjects::find_symbol_table() {
    const uint64_t start = load_bias_ + build_.data.start;
    const std::string data =
        memory_.bytes({start, build_.data.end - build_.data.start}, TargetMemory::kMostTableBytes)
            .value_or("");
    for (size_t offset = 0; offset < data.size() && symbol_table_ == 0; offset += kWord) {
        ecap::ByteReader reader(data, offset);
        const uint64_t last_id = reader.u64();
        const uint64_t by_name = reader.u64();
        const uint64_t by_id = reader.u64();
        if (last_id > version_.last_operator_id && last_id <= UINT32_MAX &&
            may_be_object(by_name) && may_be_object(by_id) && name_in(by_id, '+') == "+") {
            symbol_table_ = start + offset + 2 * kWord;
        }
    }
}

std::optional<std::string> RubyObjects::name_of_id(uint64_t id) {
    if (symbol_table_ == 0) {
        find_symbol_table();
    }
    // Other IDs have their scope in the low bits.
    return name_in(memory_.word(symbol_table_), id > version_.last_operator_id ? id >> 4 : id);
}

bool RubyObjects::is_id_of(uint64_t id, HiddenVariable& variable) {
    if (variable.id == 0 && id != 0 && name_of_id(id) == variable.name) {
        variable.id = id;
    }
    return id != 0 && id == variable.id;
}

uint64_t RubyObjects::variable_in_table(uint64_t owner, HiddenVariable& variable) {
    enum { kFirstEntry = 4, kEntriesEnd, kEntries, kTableWords };
    constexpr size_t kEntryBytes = 3 * kWord;
    const uint64_t extension = memory_.word(owner + 3 * kWord);
    const Object table =
        memory_.object(memory_.word(extension + kWord), kTableWords * kWord).value_or(Object{});
    const uint64_t count = std::min<uint64_t>(table[kEntriesEnd], kMostVariables);
    const std::string entries =
        memory_.bytes({table[kEntries], count * kEntryBytes}, SIZE_MAX).value_or("");
    for (ecap::ByteReader reader(entries); !reader.at_end();) {
        const bool is_deleted = reader.u64() == UINT64_MAX;
        const uint64_t id = reader.u64();
        const uint64_t value = reader.u64();
        if (!is_deleted && is_id_of(id, variable)) {
            return value;
        }
    }
    return 0;
}

std::string RubyObjects::read_vm() {
    return memory_.bytes({memory_.word(load_bias_ + build_.vm_pointer), kReachBytes}, SIZE_MAX)
        .value_or("");
}

// No build exports them. The VM points at the collector's state, in which a time in seconds and two
// counts that add up to a third lie at fixed distances.
uint64_t RubyObjects::find_collector_counts() {
    const std::string vm = read_vm();
    std::set<uint64_t> tried;
    for (ecap::ByteReader reader(vm); !reader.at_end();) {
        const uint64_t state = reader.u64();
        if (!may_be_object(state) || !tried.insert(state).second) {
            continue;
        }
        std::array<__u64, kReachBytes / kWord> words{};
        memory_.bytes({state, kReachBytes}, SIZE_MAX)
            .value_or("")
            .copy(reinterpret_cast<char*>(words.data()), kReachBytes);
        for (size_t first = 0; first + COLLECTOR_WORDS <= words.size(); ++first) {
            if (look_like_collector_counts(&words[first])) {
                return state + first * kWord;
            }
        }
    }
    return 0;
}

// The VM points twice in a row at the array of shapes, whose first has no name and no parent. What
// comes before that differs between releases.
void RubyObjects::find_shapes() {
    const std::string vm = read_vm();
    uint64_t before = 0;
    for (ecap::ByteReader reader(vm); !reader.at_end() && shapes_ == 0;) {
        const uint64_t word = reader.u64();
        if (std::exchange(before, word) == word && may_be_object(word)) {
            const Object root = memory_.object(word, kShapeBytes).value_or(Object{});
            shapes_ = root[1] == 0 && root[3] >> 32 == UINT32_MAX ? word : 0;
        }
    }
}

uint64_t RubyObjects::variable_by_shape(uint64_t owner, HiddenVariable& variable) {
    enum { kName = 1, kVariableCount, kParent };
    if (shapes_ == 0) {
        find_shapes();
    }
    uint32_t id = memory_.word(owner) >> 32;
    for (uint64_t step = 0; step < kMostVariables && shapes_ != 0 && id != UINT32_MAX; ++step) {
        const auto shape = memory_.object(shapes_ + id * kShapeBytes, kShapeBytes);
        if (!shape) {
            break;
        }
        if (is_id_of((*shape)[kName], variable)) {
            const uint64_t index = static_cast<uint32_t>((*shape)[kVariableCount]) - 1;
            return memory_.word(memory_.word(owner + 4 * kWord) + index * kWord);
        }
        id = (*shape)[kParent] >> 32;
    }
    return 0;
}

uint64_t RubyObjects::variable_of(uint64_t owner, HiddenVariable& variable) {
    switch (version_.class_names) {
        case RubyClassNames::kVariableTable:
            return variable_in_table(owner, variable);
        case RubyClassNames::kVariablesByShape:
            return variable_by_shape(owner, variable);
        case RubyClassNames::kFields:
            break;
    }
    return memory_.word(owner + variable.offset);
}

std::string RubyObjects::qualifier(uint64_t owner) {
    const auto flags_of = [&](uint64_t object) {
        return memory_.object(object, kWord).value_or(Object{})[0];
    };
    uint64_t flags = flags_of(owner);
    const bool is_singleton = RUBY_TYPE(flags) == RUBY_CLASS && (flags & version_.singleton_flag);
    if (is_singleton) {
        owner = variable_of(owner, attached_);
        flags = flags_of(owner);
    }
    const auto path = is_module(flags) ? text(variable_of(owner, class_path_)) : std::nullopt;
    // A path through a class without a name starts with that class's address.
    if (!path || path->empty() || path->starts_with('#')) {
        return "";
    }
    return *path + (is_singleton ? '.' : '#');
}

}  // namespace erecord
