#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <initializer_list>

namespace ecap {

// A file of ours must not take the number of a closed standard stream, or messages would land in
// it. What takes its place fails as a closed one does, and is closed for a command that we run.
inline void hold_closed_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) {
            ::open("/", O_PATH | O_CLOEXEC);
        }
    }
}

}  // namespace ecap
