#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "record/capture/output_file.h"

namespace erecord {

// For -o DIR/NAME.ecap, the files DIR/NAME-<UTC time>.ecap. Each ends in .part until it is whole.
class FileSeries {
public:
    // `keep` 0 keeps them all.
    FileSeries(const std::string& output, uint32_t keep);

    // The name that a file begun now would have.
    std::string next_path() const;
    std::unique_ptr<OutputFile> begin() const;
    // Closes and names the file, and deletes the oldest of the series, from earlier runs too.
    void complete(OutputFile& file) const;

private:
    std::string prefix_;
    uint32_t keep_;
};

}  // namespace erecord
