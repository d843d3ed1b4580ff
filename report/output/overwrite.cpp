#include "report/output/overwrite.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "format/capture/chunk_reader.h"
#include "format/capture/foreign.h"
#include "format/capture/framing.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

constexpr size_t kSearchedBytes = size_t{1} << 20;

bool has_a_readable_chunk(ecap::Input& input) {
    try {
        return ecap::ChunkReader(input).next() != ecap::ChunkReader::Found::kEnd;
    } catch (const ecap::Error&) {
        return false;
    }
}

// Empty for a file that may be replaced.
std::string reason_to_keep(const std::string& path) {
    if (::eaccess(path.c_str(), R_OK) != 0) {
        return "a file that you may not read, which could be a capture";
    }
    // A rename asks only for the folder's permission.
    if (::eaccess(path.c_str(), W_OK) != 0 && errno == EACCES) {
        return "a write-protected file";
    }
    ecap::Input input = ecap::Input::open(path);
    input.gunzip_all();
    const std::string_view start = input.peek(kSearchedBytes);
    if (const std::string_view kind = ecap::kind_other_than_a_report(start); !kind.empty()) {
        return fmt::format("what is {}", kind);
    }
    const bool has_header = start.find(ecap::kFileMagic) != start.npos ||
                            (!start.empty() && ecap::kFileMagic.starts_with(start));
    // Of a capture whose start is beyond repair, only the name may tell.
    const bool is_unknown = input.gzip_is_broken() || !ecap::identify_foreign_file(path, start);
    const bool is_named_so =
        std::filesystem::path(path).filename().native().find(".ecap") != std::string::npos;
    return has_header || (is_unknown && (is_named_so || has_a_readable_chunk(input)))
               ? "the capture"
               : "";
}

}  // namespace

void refuse_to_overwrite_what_matters(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
        return;
    }
    if (const std::string reason = reason_to_keep(path); !reason.empty()) {
        throw ecap::Error(fmt::format("-o {} would overwrite {}", path, reason),
                          "choose another name for the output, or remove the file first",
                          kExitUsage);
    }
}

}  // namespace ereport
