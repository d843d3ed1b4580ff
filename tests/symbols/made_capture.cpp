#include "tests/symbols/made_capture.h"

#include <fmt/format.h>

#include <utility>

#include "format/base/text.h"
#include "format/base/time_units.h"
#include "format/capture/framing.h"
#include "format/capture/module_row.h"

namespace test {

namespace pb = ecap::pb;

MadeCapture::MadeCapture() {
    start_segment();
}

void MadeCapture::start_chunk() {
    using ecap::kSecond;
    pb::Chunk added;
    added.set_recording_id(7);
    added.set_sequence(chunks_.size());
    added.set_segment(chunks_.empty() ? 0 : chunk().segment());
    added.set_start_ns(chunks_.size() * kSecond);
    added.set_end_ns(added.start_ns() + kSecond);
    *added.mutable_first_ids() = next_;
    *added.mutable_books() = chunks_.empty() ? pb::Totals() : chunk().books();
    chunks_.push_back(added);
    last_ = {};
}

void MadeCapture::start_segment() {
    next_.set_module(1);
    next_.set_process(1);
    next_.set_thread(1);
    next_.set_function(1);
    next_.set_frame(1);
    next_.set_node(1);
    start_chunk();
    chunk().set_segment(chunk().sequence());
    *chunk().mutable_books_before() = chunk().books();
    chunk().mutable_origin()->set_frequency_hz(100);
    chunk().mutable_origin()->set_period_ns(10'000'000);
    chunk().add_processes()->set_name("app");
    chunk().add_threads()->set_process(1);
    next_.set_process(2);
    next_.set_thread(2);
}

void MadeCapture::add(const Sampled& sampled, uint32_t count, const std::string& name) {
    const auto delta = [](int64_t& last, int64_t value) {
        return value - std::exchange(last, value);
    };
    pb::Chunk& rows = chunk();
    const uint32_t frame = next_.frame();
    ecap::to_proto(sampled.module, *rows.add_modules());
    rows.mutable_frames()->add_module(next_.module());
    rows.mutable_frames()->add_address_delta(delta(last_.address, sampled.offset));
    if (!name.empty()) {
        rows.add_functions()->set_name(name);
        rows.mutable_names()->add_frame_delta(delta(last_.named_frame, frame));
        rows.mutable_names()->add_function(next_.function());
        next_.set_function(next_.function() + 1);
    }
    // A frame and its node have the same id.
    const int64_t step = delta(last_.frame, frame);
    rows.mutable_nodes()->add_frame_delta(step);
    rows.mutable_samples()->add_user_stack_delta(step);
    rows.mutable_samples()->add_count(count);
    rows.mutable_samples()->add_thread(1);
    next_.set_module(next_.module() + 1);
    next_.set_frame(frame + 1);
    next_.set_node(frame + 1);

    samples_ += count;
    rows.mutable_books()->set_taken(samples_);
    rows.mutable_books()->set_written(samples_);
    rows.mutable_books()->set_unwound_in_recorder(samples_);
}

MadeCapture MadeCapture::recorded_again() const {
    MadeCapture other = *this;
    for (pb::Chunk& each : other.chunks_) {
        each.set_recording_id(each.recording_id() + 1);
    }
    return other;
}

std::string MadeCapture::bytes(int lost_chunk) const {
    std::string file = ecap::file_header();
    ecap::ChunkEncoder encoder;
    for (const pb::Chunk& each : chunks_) {
        pb::Capture capture;
        *capture.add_chunks() = each;
        capture.mutable_chunks(0)->set_last(&each == &chunks_.back());
        const std::string frame = encoder.encode(capture);
        file +=
            std::cmp_equal(each.sequence(), lost_chunk) ? std::string(frame.size(), '\0') : frame;
    }
    return file;
}

void WithCapture::prepare(const std::string& flags) {
    must("mkdir build && gcc -g -O2 $P/chain.c -o app " + flags);
    const Sampled sampled = sample("app", "mark_inner");
    address_ = fmt::format("{:#x}", address_of("app", "mark_inner"));
    id_ = ecap::to_hex(sampled.module.identity.build_id);
    MadeCapture capture;
    capture.add(sampled, 5);
    sandbox_.write("profile.ecap", capture.bytes());
    must("mv app build/");
}

}  // namespace test
