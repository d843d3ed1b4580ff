#pragma once

#include <memory>
#include <string>

#include "record/system/clock.h"

namespace erecord {

// The sampler that the recorder carries, as a file for one command to preload. A probe on it
// reaches all of that command's descendants from their first instruction, and no other process.
class SamplerFile {
public:
    // Null where no folder will do.
    static std::unique_ptr<SamplerFile> write();

    explicit SamplerFile(std::string path) : path_(std::move(path)) {}
    SamplerFile(const SamplerFile&) = delete;
    SamplerFile& operator=(const SamplerFile&) = delete;
    // It leaves the file to any survivor, whose programs would complain of a missing one. The first
    // recording after the next boot removes it.
    ~SamplerFile();

    const std::string& path() const { return path_; }

private:
    std::string path_;
    uint64_t made_ns_ = now_ns();
};

}  // namespace erecord
