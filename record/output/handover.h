#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>

#include "format/base/unique_fd.h"

namespace erecord {

// Runs the program of --on-file for each finished file, one at a time. A helper process does the
// starting and waiting, so no method but the constructor blocks. It outlives the recorder for as
// long as it has files.
class Handover {
public:
    // `program` is a path. Make it before anything that the helper should not inherit. Throws
    // Error.
    Handover(std::string program, bool remembers_failures);

    void add(const std::string& path);
    // Says on standard error what has failed since the last call.
    void collect();
    // For --keep. Says so where the file was not handed over.
    void delete_file(const std::string& path, bool is_of_earlier_run);
    bool has_dropped_any() const { return has_dropped_any_; }

    size_t unfinished() const { return waiting_.size(); }
    void tell_of_unfinished() const;

private:
    void send_waiting();
    void fail(const std::string& path, const std::string& how);

    std::string program_;
    bool remembers_failures_;
    ecap::UniqueFd channel_;
    // The helper has the first `sent_` of them, and answers in order.
    std::deque<std::string> waiting_;
    size_t sent_ = 0;
    std::set<std::string> failed_;
    std::set<std::string> dropped_;
    bool has_dropped_any_ = false;
};

}  // namespace erecord
