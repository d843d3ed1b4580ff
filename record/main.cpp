#include <exception>

#include "format/error.h"
#include "record/check.h"
#include "record/options.h"
#include "record/session.h"

int main(int argc, char** argv) {
    try {
        const auto options = erecord::parse_command_line(argc, argv);
        if (!options) {
            return 0;
        }
        return options->check ? erecord::check(*options) : erecord::record(*options);
    } catch (const ecap::Error& error) {
        ecap::print_message("erecord", error.what(), error.hint());
        return error.exit_status() ? error.exit_status() : erecord::kExitFailure;
    } catch (const std::exception& error) {
        ecap::print_message("erecord", error.what());
        return erecord::kExitFailure;
    }
}
