#include "format/capture/foreign.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "format/base/text.h"
#include "format/capture/framing.h"
#include "format/capture/wire.h"

namespace ecap {
namespace {

struct Signature {
    size_t offset;
    std::string_view magic;
    std::string_view what;
    std::string_view hint;
    bool may_be_a_report = false;
};

constexpr std::string_view kPerfHint = "name it by itself, or import it: ereport import FILE";
constexpr Signature kSignatures[] = {
    {0, "PERFILE2", "a perf.data file", kPerfHint},
    {0, "2ELIFREP", "a perf.data file", kPerfHint},
    {0, "SQLite format 3", "an SQLite database", "open it with sqlite3", true},
    {0, "\177ELF", "an ELF file", "binaries and debug files go after --symbols"},
    {0, "PK\3\4", "a zip archive", "unpack it first: unzip FILE"},
    {0, "\3757zXZ", "compressed with xz", "unpack it first: xz -dc FILE | ereport -"},
    {0, "BZh", "compressed with bzip2", "unpack it first: bzip2 -dc FILE | ereport -"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it first: zstd -dc FILE | ereport -"},
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file: git lfs pull"},
    {257, "ustar", "a tar archive", "unpack it first: tar -xf FILE"},
};

const Signature* find_signature(std::string_view start) {
    const auto* found = std::ranges::find_if(kSignatures, [&](const Signature& signature) {
        return start.substr(std::min(signature.offset, start.size())).starts_with(signature.magic);
    });
    return found != std::end(kSignatures) ? found : nullptr;
}

bool is_text(std::string_view start) {
    return std::ranges::all_of(start.substr(0, 1024),
                               [](unsigned char c) { return c >= ' ' || std::isspace(c); });
}

bool is_html(std::string_view start) {
    const std::string text = lower_case(start.substr(0, 1024));
    return std::ranges::any_of(
        std::initializer_list<const char*>{"<!doctype html", "<html", "<head", "<body"},
        [&](const char* tag) { return text.find(tag) != text.npos; });
}

// pprof has no magic, but its first fields are messages and the rest mostly numbers.
bool is_pprof(std::string_view start) {
    constexpr int kEnoughFields = 16;
    constexpr uint64_t kLastWithLength = 6;
    constexpr uint64_t kLastField = 15;
    bool has_more_than_first_field = false;
    for (int seen = 0; seen < kEnoughFields && !start.empty(); ++seen) {
        const std::optional<WireField> field = take_field(start);
        if (!field || field->number > kLastField ||
            (field->number <= kLastWithLength && !field->has_length)) {
            return false;
        }
        has_more_than_first_field |= field->number != 1;
    }
    return has_more_than_first_field;
}

}  // namespace

std::optional<Error> identify_foreign_file(const std::string& name, std::string_view start) {
    const auto error = [&](std::string_view what, std::string_view hint) {
        return Error(fmt::format("{} is {}, not a capture", name, what), std::string(hint));
    };
    if (start.empty()) {
        return error("empty", "the recording never started, or the copy failed; make it again");
    }
    if (start.size() < kFileHeaderBytes &&
        kFileMagic.starts_with(start.substr(0, kFileMagic.size()))) {
        return Error(name + " is cut off inside its header, and holds no samples",
                     "copy or record it again");
    }
    if (const Signature* signature = find_signature(start)) {
        return error(signature->what, signature->hint);
    }
    // A banner, say, that a remote shell printed before the capture.
    if (start.find(kFileMagic) != start.npos) {
        return std::nullopt;
    }
    if (is_text(start) && is_html(start)) {
        return error("an HTML page",
                     "a download may have saved an error or sign-in page; fetch the file again");
    }
    if (is_text(start)) {
        return error("text", "ereport reads the .ecap files that erecord writes");
    }
    if (is_pprof(start)) {
        return error("a pprof profile", "open it with `go tool pprof`");
    }
    return std::nullopt;
}

std::string_view kind_other_than_a_report(std::string_view start) {
    const Signature* signature = find_signature(start);
    return signature && !signature->may_be_a_report ? signature->what : "";
}

}  // namespace ecap
