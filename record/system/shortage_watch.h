#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"

// The recorder's shortages of descriptors and memory. Its limits are those of the whole process, so
// one note serves all of it.
namespace erecord {

// Whether a call failed for a shortage, which the capture will then warn of.
bool note_shortage(int error_number);
// Passes on the result of a call that opens something, and leaves errno as it was.
ecap::UniqueFd noting_shortage(ecap::UniqueFd opened);
// For libelf and libdw, which tell of a failed allocation only by errno. It is noted at once, as
// any later call may overwrite it.
auto noting_shortage_in(auto&& call) {
    errno = 0;
    auto result = call();
    note_shortage(errno);
    return result;
}
void add_shortage_warnings(std::vector<std::string>& warnings);

// Tells whether what was learnt since its construction may be the result of a shortage.
class ShortageWatch {
public:
    ShortageWatch();

    // The latest one, or 0.
    int error_number() const;
    // Throws an Error that opens with `what`, if there was one.
    void check(std::string_view what) const;

private:
    uint64_t shortages_before_;
};

}  // namespace erecord
