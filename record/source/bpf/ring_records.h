#pragma once

#include <span>

#include "bpf/core/core_wire.h"
#include "record/model/event_source.h"
#include "record/model/raw_event.h"
#include "record/model/stack_copy.h"

namespace erecord {

// From BPF's structs to ours. The results point into the arguments.

// All but the frames and the copy.
RawEvent to_event(const sample_header& header, const EventType& type);
StackCopy to_copy(const stack_copy& copy, std::span<const std::byte> bytes);
RawCount to_count(const count_key& key, const count& counted, const EventType& type);

// Of any type but RECORD_OWN. The record's other parts follow its header.
void pass_on_record(const sample_header& header, const EventType& type, EventSink& sink);

std::string_view to_name(const char (&comm)[COMM_BYTES]);

inline std::span<const uint64_t> as_words(const __u64* words, size_t count) {
    return {reinterpret_cast<const uint64_t*>(words), count};
}

}  // namespace erecord
