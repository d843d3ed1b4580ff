#include "record/system/shortage_watch.h"

#include <fmt/format.h>

#include <cerrno>

#include "format/base/error.h"
#include "format/base/shortage.h"

namespace erecord {
namespace {

struct Kind {
    int error_number;
    const char* name;
    bool has_happened = false;
};

// Nothing here allocates, since the memory may be what ran out.
Kind kinds[] = {{EMFILE, "descriptors"}, {ENFILE, "descriptors"}, {ENOMEM, "memory"}};
uint64_t shortages = 0;
int latest = 0;

}  // namespace

bool note_shortage(int error_number) {
    if (!ecap::is_shortage(error_number)) {
        return false;
    }
    for (Kind& kind : kinds) {
        kind.has_happened |= kind.error_number == error_number;
    }
    ++shortages;
    latest = error_number;
    return true;
}

ecap::UniqueFd noting_shortage(ecap::UniqueFd opened) {
    if (!opened) {
        note_shortage(errno);
    }
    return opened;
}

void add_shortage_warnings(std::vector<std::string>& warnings) {
    for (const Kind& kind : kinds) {
        if (kind.has_happened) {
            warnings.push_back(fmt::format(
                "{} {}, so some frames may lack names and some stacks be "
                "[incomplete]; {}",
                ecap::kRecorderRanOut, kind.name, ecap::cure_for_shortage(kind.error_number)));
        }
    }
}

ShortageWatch::ShortageWatch() : shortages_before_(shortages) {}

int ShortageWatch::error_number() const {
    return shortages == shortages_before_ ? 0 : latest;
}

void ShortageWatch::check(std::string_view what) const {
    if (error_number() != 0) {
        throw ecap::system_error(what, error_number());
    }
}

}  // namespace erecord
