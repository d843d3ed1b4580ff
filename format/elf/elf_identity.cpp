#include "format/elf/elf_identity.h"

#include <elf.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/elf/elf_view.h"

namespace ecap {
namespace {

constexpr uint32_t kGoBuildIdNote = 4;
// From 1.24 on, Go's linker derives a GNU id from its own. This is that of "redacted", which Bazel
// gives to every binary.
constexpr std::string_view kIdOfRedacted =
    "\xb7\x89\x19\xaf\xf0\x01\xd8\x36\x62\x49\x40\x3a\x25\x44\xfb\xa2\xd8\x33\x08\x4f";
constexpr size_t kLongestId = 256;
// A sparse file can claim any size for free, so the work on one file is bounded.
constexpr size_t kMostNoteBytes = size_t{1} << 20;
constexpr size_t kBytesBetweenPauses = 2 << 20;
constexpr uint64_t kMostHashedBytes = uint64_t{2} << 30;

void read_notes(std::string_view notes, uint64_t alignment, ElfIdentity& identity) {
    const size_t step = alignment == 8 ? 8 : 4;
    ByteReader reader(notes);
    const auto padded = [&](uint32_t size) {
        const std::string_view field = reader.bytes(size);
        reader.skip(std::min(reader.remaining(), (notes.data() - reader.position()) & (step - 1)));
        return field;
    };
    while (!reader.at_end()) {
        const auto header = reader.read<Elf64_Nhdr>();
        const std::string_view owner = ByteReader(padded(header.n_namesz)).c_string();
        const std::string_view id = padded(header.n_descsz);
        if (!reader.ok() || id.size() > kLongestId) {
            continue;
        }
        // A linker reserves the id as zeros and fills it in last. Zeros tell no two builds apart.
        const bool filled_in = id.find_first_not_of('\0') != std::string_view::npos;
        if (owner == "GNU" && header.n_type == NT_GNU_BUILD_ID && identity.build_id.empty() &&
            filled_in && id != kIdOfRedacted) {
            identity.build_id = id;
        } else if (owner == "Go" && header.n_type == kGoBuildIdNote) {
            identity.go_build_id = id;
        }
    }
}

struct LoadedPiece {
    uint64_t address;
    std::string_view bytes;
};

std::string hash_pieces(const std::vector<LoadedPiece>& pieces, const Pause& pause) {
    uint64_t total = 0;
    for (const LoadedPiece& piece : pieces) {
        total += piece.bytes.size();
        if (total > kMostHashedBytes) {
            return {};
        }
    }
    if (total == 0) {
        return {};
    }
    XXH3_state_t state{};
    XXH3_128bits_reset(&state);
    for (const LoadedPiece& piece : pieces) {
        const uint64_t place[] = {piece.address, piece.bytes.size()};
        XXH3_128bits_update(&state, place, sizeof place);
        for (size_t at = 0; at < piece.bytes.size(); at += kBytesBetweenPauses) {
            const std::string_view part = piece.bytes.substr(at, kBytesBetweenPauses);
            XXH3_128bits_update(&state, part.data(), part.size());
            if (pause && part.size() == kBytesBetweenPauses) {
                pause();
            }
        }
    }
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state));
    return {std::begin(digest.digest), std::end(digest.digest)};
}

}  // namespace

ElfIdentity parse_notes(std::string_view notes) {
    ElfIdentity identity;
    read_notes(notes, 4, identity);
    return identity;
}

ElfIdentity read_identity_notes(const ElfView& elf) {
    ElfIdentity identity;
    size_t budget = kMostNoteBytes;
    const auto read = [&](std::string_view bytes, uint64_t alignment) {
        read_notes(bytes.substr(0, budget), alignment, identity);
        budget -= std::min(budget, bytes.size());
    };
    // Sections come first, since a debug-only file's program headers may describe another file.
    for (const ElfSection& section : elf.sections()) {
        if (section.type == SHT_NOTE && section.name != ".note.stapsdt") {
            read(section.bytes, section.alignment);
        }
    }
    budget = kMostNoteBytes;
    for (const ElfSegment& segment : elf.segments()) {
        if (segment.type == PT_NOTE && identity.build_id.empty()) {
            read(segment.bytes, segment.alignment);
        }
    }
    return identity;
}

bool needs_content_hash(const ElfIdentity& notes) {
    // The go command's own ids have four parts, the last a hash of the binary. Other build systems
    // write one word, such as "redacted", into every binary.
    return notes.build_id.empty() && std::ranges::count(notes.go_build_id, '/') != 3;
}

std::string hash_segments(const ElfView& elf, const Pause& pause) {
    std::vector<LoadedPiece> pieces;
    for (const ElfSegment& segment : elf.segments()) {
        // Stripping rewrites the headers.
        const uint64_t skipped = elf.headers_end() - std::min(elf.headers_end(), segment.offset);
        if (segment.type == PT_LOAD) {
            pieces.push_back({segment.address, slice(segment.bytes, skipped)});
        }
    }
    return hash_pieces(pieces, pause);
}

std::string hash_content(const ElfView& elf, const Pause& pause) {
    // By section where it can be, since strip also rewrites the padding between sections.
    std::vector<LoadedPiece> pieces;
    bool has_code = false;
    for (const ElfSection& section : elf.sections()) {
        const bool is_code = (section.flags & SHF_EXECINSTR) != 0;
        if (is_code && section.type == SHT_NOBITS) {
            return {};  // a debug-only file
        }
        // Stripping renumbers the sections that dynamic symbols refer to.
        if ((section.flags & SHF_ALLOC) != 0 && !section.bytes.empty() &&
            section.type != SHT_DYNSYM) {
            pieces.push_back({section.address, section.bytes});
            has_code = has_code || is_code;
        }
    }
    std::ranges::stable_sort(pieces, {}, &LoadedPiece::address);
    return has_code ? hash_pieces(pieces, pause) : hash_segments(elf, pause);
}

ElfIdentity read_identity(Elf* elf, const Pause& pause) {
    const ElfView view(elf);
    ElfIdentity identity = read_identity_notes(view);
    if (needs_content_hash(identity)) {
        identity.content_hash = hash_content(view, pause);
    }
    return identity;
}

std::vector<LoadSegment> read_executable_segments(Elf* elf) {
    const ElfView view(elf);
    std::vector<LoadSegment> segments;
    for (const ElfSegment& segment : view.segments()) {
        if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0 && segment.file_size > 0) {
            segments.push_back(
                {FileOffset{segment.offset}, ElfAddress{segment.address}, segment.file_size});
        }
    }
    return segments;
}

}  // namespace ecap
