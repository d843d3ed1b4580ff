#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "record/output/capture_file.h"
#include "record/output/name_claims.h"

namespace erecord {

class Handover;

// For -o DIR/NAME.ecap, the files DIR/NAME-<UTC time>.ecap. Each ends in .part until it is whole.
class FileSeries {
public:
    // The name that a file begun now would have.
    static std::string next_path(const std::string& output);
    // What the paths of all its files start with.
    static std::string prefix_of(const std::string& output);
    static bool has_folder_to_itself(const std::string& output);

    // `keep` 0 keeps them all. Throws Error where another recorder writes the series, and either
    // would delete the other's files.
    FileSeries(const std::string& output, uint32_t keep, Handover* handover = nullptr);

    std::unique_ptr<CaptureFile> begin() const;
    // Null for a shortage, which may pass.
    std::unique_ptr<CaptureFile> try_to_begin() const;
    // Closes and names the file, and deletes the oldest of the series, from earlier runs too.
    void complete(CaptureFile& file);

private:
    void delete_oldest();
    void delete_file(std::string_view name, bool is_of_earlier_run) const;

    std::string prefix_;
    uint32_t keep_;
    Handover* handover_;
    NameClaims claims_;
    // With --keep, the names that this run wrote and has not deleted, oldest first.
    std::deque<std::string> own_;
};

}  // namespace erecord
