#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "format/base/error.h"
#include "format/base/shortage.h"
#include "format/base/standard_streams.h"
#include "record/session/check.h"
#include "record/session/options.h"
#include "record/session/session.h"

namespace {

int report(const ecap::Error& error) {
    ecap::print_message("erecord", error.what(), error.hint());
    return error.exit_status() ? error.exit_status() : erecord::kExitFailure;
}

int report_lack_of_memory() {
    // The hint needs memory itself.
    std::fputs("erecord: cannot go on: Cannot allocate memory\n", stderr);
    try {
        std::fprintf(stderr, "  hint: %s\n", ecap::cure_for_shortage(ENOMEM).c_str());
    } catch (const std::bad_alloc&) {
        std::fputs("  hint: see ulimit -v\n", stderr);
    }
    return erecord::kExitFailure;
}

// Memory can run out where nothing may catch that: before main, or in a destructor.
[[gnu::constructor(101)]] void report_lack_of_memory_anywhere() {
    static const std::terminate_handler otherwise = std::set_terminate([] {
        if (errno == ENOMEM) {
            std::_Exit(report_lack_of_memory());
        }
        otherwise();
    });
}

}  // namespace

int main(int argc, char** argv) {
    ecap::hold_closed_standard_streams();
    try {
        const auto options = erecord::parse_command_line(argc, argv);
        if (!options) {
            return 0;
        }
        return options->check ? erecord::check(*options) : erecord::record(*options);
    } catch (const ecap::Error& error) {
        return report(error);
    } catch (const std::bad_alloc&) {
        return report_lack_of_memory();
    } catch (const std::exception& error) {
        ecap::print_message("erecord", error.what());
        return erecord::kExitFailure;
    }
}
