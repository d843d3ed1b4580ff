#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "format/base/unique_fd.h"
#include "record/session/options.h"

namespace erecord {

// The user's command. It is forked first, so that it inherits nothing of ours, and held back until
// recording is ready. If that never happens it exits without running.
class Command {
public:
    // `preload` is a library for it, or empty. Throws Error.
    Command(const Options& options, const std::string& preload);

    uint32_t pid() const { return pid_; }
    // Returns once the program runs. Throws Error, with status 126 or 127 where it cannot.
    void start();
    // The exit status as a shell reports it, once there is one.
    std::optional<int> status();

private:
    std::string program_;
    std::string user_;
    pid_t pid_ = 0;
    ecap::UniqueFd channel_;
    std::optional<int> status_;
};

}  // namespace erecord
