#include "record/stack/runtime/jvm/codelets.h"

#include <string>

#include "record/stack/runtime/block_reader.h"

namespace erecord::jvm {
namespace {

constexpr uint64_t kMostInterpreterBytes = 16 << 20;
constexpr size_t kMostCodelets = 2048;
constexpr size_t kLongestDescription = 128;

Codelet::Kind kind_of(std::string_view description) {
    const auto says = [=](std::string_view words) {
        return description.find(words) != std::string::npos;
    };
    if (says("method entry point")) {
        return Codelet::Kind::kEntry;
    }
    if (says("invoke") || says("return entry") || says("deoptimization entry")) {
        return Codelet::Kind::kAroundCall;
    }
    return says("exception handling") ? Codelet::Kind::kUnwinding : Codelet::Kind::kOther;
}

}  // namespace

std::vector<Codelet> read_codelets(const Layout& layout, TargetMemory& memory) {
    const uint64_t queue = read_field(memory, layout.interpreter).value_or(0);
    const uint64_t start = read_field(memory, layout.queue_buffer, queue).value_or(0);
    const uint64_t bytes = read_field(memory, layout.queue_end, queue).value_or(0);
    std::vector<Codelet> codelets;
    BlockReader texts(memory);
    bool has_last = false;
    for (uint64_t at = 0;
         at < std::min(bytes, kMostInterpreterBytes) && codelets.size() < kMostCodelets;) {
        const std::string head = read_bytes(memory, start + at, layout.codelet_bytes);
        const uint64_t size = layout.codelet_size.in(head);
        if (size == 0 || size > bytes - at) {
            return {};
        }
        const std::string description =
            texts.text(layout.codelet_description.in(head), kLongestDescription).value_or("");
        codelets.push_back({{start + at, start + at + size}, kind_of(description)});
        at += size;
        // The last of the bytecodes, and in later versions all that follows them.
        has_last |= description ==
                    (layout.only_heap ? "_shouldnotreachhere" : "deoptimization entry points");
    }
    return has_last ? codelets : std::vector<Codelet>();
}

}  // namespace erecord::jvm
