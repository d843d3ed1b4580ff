#include "report/symbols/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <future>
#include <memory>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/unique_fd.h"
#include "format/base/units.h"
#include "report/symbols/debuginfod_log.h"
#include "report/symbols/late_library.h"

namespace ereport {
namespace {

// The library's own defaults let one silent server hold a report up for minutes for each module.
constexpr std::pair<const char*, const char*> kDefaults[] = {
    {"DEBUGINFOD_TIMEOUT", "20"}, {"DEBUGINFOD_MAXTIME", "600"}, {"DEBUGINFOD_RETRY_LIMIT", "0"}};
constexpr auto kProgressInterval = std::chrono::seconds(2);
constexpr size_t kLongestBuildId = 64;

// It brings curl and TLS with it, which would slow the start of every run.
struct Library : LateLibrary {
    Library() : LateLibrary(DEBUGINFOD_SONAME) {}

    decltype(&debuginfod_begin) begin = find<decltype(begin)>("debuginfod_begin");
    decltype(&debuginfod_end) end = find<decltype(end)>("debuginfod_end");
    decltype(&debuginfod_find_debuginfo) find_debuginfo =
        find<decltype(find_debuginfo)>("debuginfod_find_debuginfo");
    decltype(&debuginfod_find_executable) find_executable =
        find<decltype(find_executable)>("debuginfod_find_executable");
    decltype(&debuginfod_find_source) find_source =
        find<decltype(find_source)>("debuginfod_find_source");
    decltype(&debuginfod_set_progressfn) set_progressfn =
        find<decltype(set_progressfn)>("debuginfod_set_progressfn");
    decltype(&debuginfod_set_user_data) set_user_data =
        find<decltype(set_user_data)>("debuginfod_set_user_data");
    decltype(&debuginfod_get_user_data) get_user_data =
        find<decltype(get_user_data)>("debuginfod_get_user_data");
    decltype(&debuginfod_set_verbose_fd) set_verbose_fd =
        find<decltype(set_verbose_fd)>("debuginfod_set_verbose_fd");
    decltype(&debuginfod_get_url) get_url = find<decltype(get_url)>("debuginfod_get_url");
};

const Library& library() {
    static const Library loaded;
    return loaded;
}

struct DownloadProgress {
    std::string_view noun;
    std::string name;
    std::atomic<long> done = 0, total = 0;
};

int note_progress(debuginfod_client* client, long done, long total) {
    DownloadProgress& progress = *static_cast<DownloadProgress*>(library().get_user_data(client));
    progress.done = library().get_url(client) ? done : 0;
    progress.total = total;
    return 0;
}

void report_progress(const DownloadProgress& progress) {
    const long done = progress.done, total = progress.total;
    ecap::print_message(
        "ereport", done > 0 ? fmt::format("downloading {} for {}: {}{}", progress.noun,
                                          progress.name, ecap::format_size(done),
                                          total > 0 ? " of " + ecap::format_size(total) : "")
                            : fmt::format("waiting for debuginfod to send {} for {}", progress.noun,
                                          progress.name));
}

// A request that lacks descriptors or memory fails as if the server or the library were at fault.
void require_room_to_ask_for(const std::string& name) {
    constexpr size_t kBytes = size_t{32} << 20;
    throw_if_short_of_room("cannot ask debuginfod for " + name, kBytes);
}

struct Reply {
    std::string path;     // empty without a file
    int error = 0;        // as the library has it
    std::string failure;  // what was answered instead of "not found"
};

Reply ask(debuginfod_client* client, const std::string& build_id, const std::string& kind,
          const std::string& source_path) {
    const ecap::UniqueFd log_file(::memfd_create("debuginfod", MFD_CLOEXEC));
    library().set_verbose_fd(client, log_file.get());
    char* path = nullptr;
    const auto* id = reinterpret_cast<const unsigned char*>(build_id.data());
    const auto id_size = static_cast<int>(build_id.size());
    const auto find_elf =
        kind == "debuginfo" ? library().find_debuginfo : library().find_executable;
    const int result = kind == "source"
                           ? library().find_source(client, id, id_size, source_path.c_str(), &path)
                           : find_elf(client, id, id_size, &path);
    library().set_verbose_fd(client, -1);
    const ecap::UniqueFd file(result);
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);

    std::string text(std::max<off_t>(::lseek(log_file.get(), 0, SEEK_CUR), 0), '\0');
    text.resize(std::max<ssize_t>(::pread(log_file.get(), text.data(), text.size(), 0), 0));
    if (std::getenv(DEBUGINFOD_VERBOSE_ENV_VAR)) {
        std::fputs(text.c_str(), stderr);
    }
    if (file) {
        return {.path = path};
    }
    const DebuginfodLog log = parse_debuginfod_log(text);
    // An empty file in the cache would answer "not found" for the next ten minutes.
    const auto miss = std::filesystem::path(log.cache_folder) / ecap::to_hex(build_id) / kind;
    if (std::error_code ignored; !log.failure.empty() && !log.cache_folder.empty() &&
                                 std::filesystem::file_size(miss, ignored) == 0) {
        std::filesystem::remove(miss, ignored);
    }
    return {.error = -result, .failure = log.failure};
}

struct Request {
    std::string_view noun;
    // As the protocol has them, in the order to try.
    std::vector<const char*> kinds;
};

Request request_for(WantedFile::Kind kind) {
    switch (kind) {
        case WantedFile::Kind::kCode:
            return {"instructions", {"executable"}};
        case WantedFile::Kind::kSource:
            return {"source lines", {"source"}};
        default:
            // A binary without DWARF may still have a symbol table, or its runtime's.
            return {"symbols", {"debuginfo", "executable"}};
    }
}

}  // namespace

Debuginfod::Debuginfod() {
    const char* urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (urls && urls[std::strspn(urls, " \t\n")] != '\0') {
        urls_ = urls;
        for (const auto& [variable, value] : kDefaults) {
            ::setenv(variable, value, 0);
        }
    }
}

std::string Debuginfod::fetch(const std::string& build_id, const std::string& name,
                              std::vector<Warning>& warnings, const WantedFile& wanted) {
    if (urls_.empty() || given_up_ || build_id.empty() || build_id.size() > kLongestBuildId) {
        return {};
    }
    const auto give_up = [&](Warning why) {
        require_room_to_ask_for(name);
        if (!given_up_.exchange(true)) {
            warnings.push_back(std::move(why));
        }
        return std::string();
    };
    require_room_to_ask_for(name);
    const std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client(
        library().is_loaded() ? library().begin() : nullptr, library().end);
    if (!client) {
        return give_up({"DEBUGINFOD_URLS is set, but " DEBUGINFOD_SONAME " cannot be loaded: " +
                            library().problem(),
                        "install libdebuginfod1, or set DEBUGINFOD_URLS to nothing"});
    }
    const auto [noun, kinds] = request_for(wanted.kind);
    DownloadProgress progress{noun, std::filesystem::path(name).filename()};
    library().set_user_data(client.get(), &progress);
    library().set_progressfn(client.get(), note_progress);

    for (const char* kind : kinds) {
        // Newer libraries tell of no progress until a server has answered.
        std::future<Reply> asking =
            std::async(ask, client.get(), build_id, kind, wanted.source_path);
        while (asking.wait_for(kProgressInterval) == std::future_status::timeout) {
            report_progress(progress);
        }
        const Reply reply = asking.get();
        if (!reply.path.empty()) {
            if (const char* url = library().get_url(client.get())) {
                ecap::print_message("ereport", fmt::format("downloaded {} for {} from {}", noun,
                                                           progress.name, url));
            }
            return reply.path;
        }
        if (reply.error == EFBIG) {
            warnings.push_back(
                {fmt::format("the {} of {} are larger than DEBUGINFOD_MAXSIZE", noun, name)});
        } else if (reply.error == ENOENT && !reply.failure.empty()) {
            // The servers do answer, and may yet have the next module's file.
            require_room_to_ask_for(name);
            warnings.push_back(
                {fmt::format("debuginfod at {} failed to send the {} of {}: {}", urls_, noun, name,
                             reply.failure),
                 "the next report asks again; DEBUGINFOD_VERBOSE=1 shows each server's answer"});
            return {};
        } else if (reply.error != ENOENT) {
            return give_up(
                {fmt::format("debuginfod at {} failed: {}; going on without it", urls_,
                             reply.failure.empty() || reply.error == ETIME
                                 ? std::strerror(reply.error == ETIME ? ETIMEDOUT : reply.error)
                                 : reply.failure),
                 "DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME set its time limits in seconds; an "
                 "empty DEBUGINFOD_URLS turns it off"});
        }
    }
    return {};
}

}  // namespace ereport
