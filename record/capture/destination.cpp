#include "record/capture/destination.h"

#include <algorithm>
#include <deque>

#include "format/framing.h"
#include "record/capture/file_series.h"
#include "record/capture/output_file.h"

namespace erecord {
namespace {

class SingleFile final : public Destination {
public:
    explicit SingleFile(const std::string& path) : file_(path) {}

    void commit() override { file_.take_name(); }
    void write(EncodedChunk chunk) override {
        write_to(file_, chunk);
        if (chunk.ends_file) {
            file_.close();
        }
    }
    uint64_t open_bytes() const override { return file_.size(); }

private:
    OutputFile file_;
};

class RotatingFiles final : public Destination {
public:
    explicit RotatingFiles(const Options& options)
        : series_(options.output, options.keep_files), file_(series_.begin()) {}

    void commit() override {}
    void write(EncodedChunk chunk) override {
        write_to(*file_, chunk);
        if (chunk.ends_file) {
            series_.complete(*file_);
            file_ = chunk.ends_recording ? nullptr : series_.begin();
        }
    }
    uint64_t open_bytes() const override { return file_ ? file_->size() : 0; }

private:
    FileSeries series_;
    std::unique_ptr<OutputFile> file_;
};

class FlightRecorder final : public Destination {
public:
    explicit FlightRecorder(const Options& options)
        : series_(options.output, options.keep_files),
          span_ns_(options.flight_ns),
          max_bytes_(options.max_bytes ? options.max_bytes : UINT64_MAX) {}

    void commit() override {}
    void write(EncodedChunk chunk) override {
        bytes_ += chunk.bytes.size();
        segment_bytes_ = (chunk.starts_segment ? 0 : segment_bytes_) + chunk.bytes.size();
        chunks_.push_back(std::move(chunk));
        drop_old_segments();
        EncodedChunk& newest = chunks_.back();
        if (newest.ends_file) {
            const std::unique_ptr<OutputFile> file = series_.begin();
            for (const EncodedChunk& kept : chunks_) {
                write_to(*file, kept);
            }
            series_.complete(*file);
            bytes_ += newest.bytes_without_end.size() - newest.bytes.size();
            newest.bytes = std::move(newest.bytes_without_end);
        }
    }
    uint64_t open_bytes() const override { return 0; }
    // Only whole segments can be dropped, so the limit must hold several.
    bool wants_new_segment() const override { return segment_bytes_ > max_bytes_ / 8; }
    void add_warnings(std::vector<std::string>& warnings) const override {
        if (was_cut_short_) {
            warnings.emplace_back(
                "--max-size holds less than the --flight time, so the oldest samples are dropped "
                "early; raise it, or lower -F");
        }
    }

private:
    void drop_old_segments() {
        while (true) {
            const auto second =
                std::find_if(chunks_.begin() + 1, chunks_.end(),
                             [](const auto& chunk) { return chunk.starts_segment; });
            if (second == chunks_.end()) {
                return;
            }
            const bool is_needed = chunks_.back().end_ns - second->start_ns < span_ns_;
            if (is_needed && bytes_ <= max_bytes_) {
                return;
            }
            was_cut_short_ |= is_needed;
            std::for_each(chunks_.begin(), second,
                          [this](const EncodedChunk& chunk) { bytes_ -= chunk.bytes.size(); });
            chunks_.erase(chunks_.begin(), second);
        }
    }

    FileSeries series_;
    uint64_t span_ns_;
    uint64_t max_bytes_;
    std::deque<EncodedChunk> chunks_;
    uint64_t bytes_ = ecap::kFileHeaderBytes;
    uint64_t segment_bytes_ = 0;
    bool was_cut_short_ = false;
};

}  // namespace

void Destination::write_to(OutputFile& file, const EncodedChunk& chunk) {
    const uint64_t size_before = file.size();
    file.write(size_before == 0 ? ecap::file_header() + chunk.bytes : chunk.bytes);
    written_.path = file.path();
    written_.bytes += file.size() - size_before;
    written_.samples += chunk.samples;
    written_.duration_ns += chunk.end_ns - chunk.start_ns;
    written_.files += size_before == 0;
}

void check_destination(const Options& options) {
    const bool is_series = options.flight_ns || options.rotate_ns;
    OutputFile::check(is_series ? FileSeries(options.output, 0).next_path() : options.output);
}

std::unique_ptr<Destination> open_destination(const Options& options) {
    if (options.flight_ns) {
        return std::make_unique<FlightRecorder>(options);
    }
    if (options.rotate_ns) {
        return std::make_unique<RotatingFiles>(options);
    }
    return std::make_unique<SingleFile>(options.output);
}

}  // namespace erecord
