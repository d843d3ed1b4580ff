#include "record/capture/destination.h"

#include "format/framing.h"
#include "record/capture/output_file.h"

namespace erecord {
namespace {

class SingleFile final : public Destination {
public:
    explicit SingleFile(const std::string& path) : file_(path) {}

    void commit() override { file_.take_name(); }
    void write(EncodedChunk chunk) override {
        file_.write(file_.size() == 0 ? ecap::file_header() + chunk.bytes : chunk.bytes);
        samples_ += chunk.samples;
        if (chunk.ends_file) {
            file_.close();
        }
    }
    Written written() const override { return {file_.path(), file_.size(), samples_, 1}; }

private:
    OutputFile file_;
    uint64_t samples_ = 0;
};

}  // namespace

void check_destination(const Options& options) {
    OutputFile::check(options.output);
}

std::unique_ptr<Destination> open_destination(const Options& options) {
    return std::make_unique<SingleFile>(options.output);
}

}  // namespace erecord
