#include "format/base/error.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <utility>

#include "format/base/shortage.h"
#include "format/base/text.h"

namespace ecap {

Error::Error(const std::string& message, std::string hint, int exit_status)
    : std::runtime_error(message), hint_(std::move(hint)), exit_status_(exit_status) {}

Error system_error(std::string_view what, int error_number, std::string hint) {
    // Whatever the caller took the cause to be, a shortage has its own cure.
    return Error(fmt::format("{}: {}", what, std::strerror(error_number)),
                 is_shortage(error_number) ? cure_for_shortage(error_number) : std::move(hint));
}

void print_message(std::string_view program, std::string_view message, std::string_view hint) {
    std::string text = fmt::format("{}: {}\n", program, printable(message));
    if (!hint.empty()) {
        text += fmt::format("  hint: {}\n", printable(hint));
    }
    std::fputs(text.c_str(), stderr);
}

}  // namespace ecap
