#include <malloc.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <new>

#include "format/base/error.h"
#include "format/base/shortage.h"
#include "format/base/standard_streams.h"
#include "report/base/exit_status.h"
#include "report/base/resource_limits.h"
#include "report/cli/commands.h"
#include "report/output/output_file.h"

int main(int argc, char** argv) {
    using namespace ereport;
    ecap::hold_closed_standard_streams();
    // Failed writes are handled where they happen.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // Each thread's own heap would reserve 64 MiB of a limited address space.
    if (memory_is_limited()) {
        ::mallopt(M_ARENA_MAX, 1);
    }
    try {
        return run_command({argv + 1, argv + argc});
    } catch (const HelpShown&) {
        return kExitSuccess;
    } catch (const ClosedPipe&) {
        return kExitSuccess;
    } catch (const ecap::Error& error) {
        ecap::print_message("ereport", error.what(), error.hint());
        return error.exit_status() != 0 ? error.exit_status() : kExitFailure;
    } catch (const std::bad_alloc&) {
        ecap::print_message("ereport", "out of memory",
                            ecap::cure_for_shortage(ENOMEM) +
                                "; or merge fewer captures, or narrow them with --pid or --comm");
    } catch (const std::exception& error) {
        ecap::print_message("ereport", error.what());
    }
    return kExitFailure;
}
