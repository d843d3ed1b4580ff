#include "record/output/destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <optional>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/capture/framing.h"
#include "record/output/capture_file.h"
#include "record/output/file_series.h"
#include "record/output/handover.h"
#include "record/output/name_claims.h"

namespace erecord {
namespace {

class SingleFile final : public Destination {
public:
    SingleFile(const std::string& path, Handover* handover) : Destination(handover), file_(path) {
        if (!file_.is_regular()) {
            return;
        }
        claims_.emplace(directory_of(path));
        for (const std::string& touched : {path, path + ".old"}) {
            claims_->claim(ecap::file_name_of(touched));
            if (claims_->is_claimed_by_another(ecap::file_name_of(touched))) {
                throw ecap::Error(fmt::format("cannot write {}: another erecord is using {}", path,
                                              touched == path ? "it" : touched),
                                  "choose another name with -o FILE");
            }
        }
    }

    void commit() override { file_.take_name(); }
    void write(ecap::EncodedChunk chunk) override {
        write_to(file_, chunk);
        if (chunk.ends_file) {
            file_.close();
            note_finished(file_);
        }
    }
    uint64_t open_bytes() const override { return file_.size(); }

private:
    CaptureFile file_;
    std::optional<NameClaims> claims_;
};

class RotatingFiles final : public Destination {
public:
    RotatingFiles(const OutputSettings& settings, Handover* handover)
        : Destination(handover),
          series_(settings.path, settings.keep_files, handover),
          file_(series_.begin()) {}

    void commit() override {}
    void write(ecap::EncodedChunk chunk) override {
        const bool is_last = chunk.ends_recording;
        waiting_bytes_ += chunk.bytes.size();
        waiting_.push_back(std::move(chunk));
        const bool can_wait = !is_last && waiting_bytes_ < kMostWaitingBytes;
        for (; !waiting_.empty() && has_file(can_wait); waiting_.pop_front()) {
            write_to(*file_, waiting_.front());
            waiting_bytes_ -= waiting_.front().bytes.size();
            if (waiting_.front().ends_file) {
                series_.complete(*file_);
                note_finished(*file_);
                file_.reset();
            }
        }
        // A file is named for when it began.
        if (!is_last) {
            has_file(can_wait);
        }
    }
    uint64_t open_bytes() const override { return file_ ? file_->size() : 0; }

private:
    static constexpr uint64_t kMostWaitingBytes = 64 << 20;

    bool has_file(bool can_wait) {
        if (!file_) {
            file_ = can_wait ? series_.try_to_begin() : series_.begin();
        }
        return file_ != nullptr;
    }

    FileSeries series_;
    std::unique_ptr<CaptureFile> file_;
    // While a shortage keeps the next file from being opened.
    std::deque<ecap::EncodedChunk> waiting_;
    uint64_t waiting_bytes_ = 0;
};

class FlightRecorder final : public Destination {
public:
    FlightRecorder(const OutputSettings& settings, Handover* handover)
        : Destination(handover),
          series_(settings.path, settings.keep_files, handover),
          span_ns_(settings.flight_ns),
          max_bytes_(settings.max_bytes ? settings.max_bytes : UINT64_MAX) {}

    void commit() override {}
    void write(ecap::EncodedChunk chunk) override {
        bytes_ += chunk.bytes.size();
        segment_bytes_ = (chunk.starts_segment ? 0 : segment_bytes_) + chunk.bytes.size();
        chunks_.push_back(std::move(chunk));
        drop_old_segments();
        ecap::EncodedChunk& newest = chunks_.back();
        if (newest.ends_file) {
            dump(newest.ends_recording);
            bytes_ += newest.bytes_without_end.size() - newest.bytes.size();
            newest.bytes = std::move(newest.bytes_without_end);
            if (newest.ends_recording) {
                chunks_.clear();
            }
        }
    }
    void shrink() override {
        if (!chunks_.empty()) {
            memory_bytes_ = std::max(bytes_ / 2, kLeastFlightBytes);
            drop_old_segments();
        }
    }
    bool salvage() override {
        if (!chunks_.empty()) {
            dump(true);
        }
        return !chunks_.empty();
    }
    uint64_t open_bytes() const override { return 0; }
    // Only whole segments can be dropped, so the limit must hold several.
    bool wants_new_segment() const override {
        return segment_bytes_ > std::min(max_bytes_, memory_bytes_) / 8;
    }
    void add_warnings(std::vector<std::string>& warnings) const override {
        if (was_cut_short_) {
            warnings.emplace_back(
                "--max-size holds less than the --flight time, so the oldest samples are dropped "
                "early; raise it, or lower -F");
        }
        if (was_short_of_memory_) {
            warnings.emplace_back(
                "memory holds less than the --flight time, so the oldest samples are dropped "
                "early");
        }
    }

private:
    // To hold less would free nothing to speak of.
    static constexpr uint64_t kLeastFlightBytes = 1 << 20;

    void dump(bool is_last) {
        if (const std::unique_ptr<CaptureFile> file = begin_file(is_last)) {
            write_all(*file);
            series_.complete(*file);
            note_finished(*file);
        }
    }

    void write_all(CaptureFile& file) {
        for (const ecap::EncodedChunk& kept : chunks_) {
            write_to(file, kept);
        }
    }

    // The samples are nowhere but in memory, so they are saved before a failure ends the run.
    std::unique_ptr<CaptureFile> begin_file(bool is_last) {
        try {
            return is_last ? series_.begin() : series_.try_to_begin();
        } catch (const ecap::Error& error) {
            const std::unique_ptr<CaptureFile> elsewhere = CaptureFile::create_elsewhere();
            write_all(*elsewhere);
            elsewhere->close();
            elsewhere->take_name();
            throw ecap::Error(error.what(), fmt::format("{}; the capture is saved as {}",
                                                        error.hint(), elsewhere->path()));
        }
    }

    void drop_old_segments() {
        while (true) {
            const auto second =
                std::find_if(chunks_.begin() + 1, chunks_.end(),
                             [](const auto& chunk) { return chunk.starts_segment; });
            if (second == chunks_.end()) {
                return;
            }
            const bool is_needed = chunks_.back().end_ns - second->start_ns < span_ns_;
            if (is_needed && bytes_ <= std::min(max_bytes_, memory_bytes_)) {
                return;
            }
            (bytes_ > max_bytes_ ? was_cut_short_ : was_short_of_memory_) |= is_needed;
            std::for_each(chunks_.begin(), second, [this](const ecap::EncodedChunk& chunk) {
                bytes_ -= chunk.bytes.size();
            });
            chunks_.erase(chunks_.begin(), second);
        }
    }

    FileSeries series_;
    uint64_t span_ns_;
    uint64_t max_bytes_;
    uint64_t memory_bytes_ = UINT64_MAX;
    std::deque<ecap::EncodedChunk> chunks_;
    uint64_t bytes_ = ecap::kFileHeaderBytes;
    uint64_t segment_bytes_ = 0;
    bool was_cut_short_ = false;
    bool was_short_of_memory_ = false;
};

}  // namespace

void Destination::write_to(CaptureFile& file, const ecap::EncodedChunk& chunk) {
    const uint64_t size_before = file.size();
    file.write(size_before == 0 ? ecap::file_header() + chunk.bytes : chunk.bytes);
    written_.bytes += file.size() - size_before;
    written_.samples += chunk.samples;
    written_.duration_ns += chunk.end_ns - chunk.start_ns;
    written_.files += size_before == 0;
}

void Destination::note_finished(const CaptureFile& file) {
    written_.path = file.path();
    if (handover_) {
        handover_->add(file.path());
    }
}

void check_destination(const OutputSettings& settings) {
    CaptureFile::check(settings.is_series() ? FileSeries::next_path(settings.path) : settings.path);
}

std::unique_ptr<Destination> open_destination(const OutputSettings& settings, Handover* handover) {
    if (settings.flight_ns) {
        return std::make_unique<FlightRecorder>(settings, handover);
    }
    if (settings.rotate_ns) {
        return std::make_unique<RotatingFiles>(settings, handover);
    }
    return std::make_unique<SingleFile>(settings.path, handover);
}

}  // namespace erecord
