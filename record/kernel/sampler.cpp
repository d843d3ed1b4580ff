#include "record/kernel/sampler.h"

namespace erecord {

RawSample RawSample::parse(std::span<const std::byte> record) {
    const auto* header = reinterpret_cast<const sample_header*>(record.data());
    RawSample sample{header};
    if (header->type == RECORD_SEEN) {
        return sample;
    }
    if (header->type == RECORD_WAIT) {
        sample.ended_wait = reinterpret_cast<const struct wait*>(header + 1);
        return sample;
    }
    const auto* words = reinterpret_cast<const __u64*>(header + 1);
    for (const auto& [part, count] :
         {std::pair<std::span<const __u64>*, size_t>{&sample.kernel_frames, header->kernel_frames},
          {&sample.interpreter_words, header->interpreter_words},
          {&sample.user_frames, header->user_frames}}) {
        *part = {words, count};
        words += count;
    }
    if (header->type == RECORD_COPY) {
        sample.copy = reinterpret_cast<const stack_copy*>(words);
        sample.stack = {reinterpret_cast<const std::byte*>(sample.copy + 1), sample.copy->bytes};
    }
    return sample;
}

}  // namespace erecord
