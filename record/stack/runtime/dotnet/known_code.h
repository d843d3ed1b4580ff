#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <optional>

#include "record/model/mapping.h"
#include "record/stack/runtime/dotnet/code_piece.h"
#include "record/stack/runtime/dotnet/code_ranges.h"
#include "record/stack/runtime/dotnet/methods.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::dotnet {

struct NamedPiece : CodePiece {
    OwnFrame::Kind kind = OwnFrame::Kind::kMethod;
    const NamedFrame* name = nullptr;
    // When it is known to have been there.
    uint64_t from_ns = 0;
    uint64_t until_ns = kForever;
};

// What a process's code was at the time of an event. Most of it is never freed, so it is read once.
// Collectible code counts only where the same method was seen at its place before and after.
class KnownCode {
public:
    struct Answer {
        // Good until the next call.
        const NamedPiece* piece = nullptr;
        // Without one, why the walk ends. Empty for code that is not in the runtime's map.
        std::optional<Ending> ending;
    };

    KnownCode(const Target& target, NameCache& names)
        : target_(target), names_(names), methods_(target, names) {}

    // Notes all collectible code, so that the first events in it can be named.
    void survey();
    // Without `may_read`, the process's memory no longer tells what was at `pc`.
    Answer find(uint64_t pc, bool may_read);
    // The runtime has started, and we may read the process.
    bool has_been_read() const { return range_map_ != 0; }
    bool releases_heaps() const { return releases_heaps_; }
    void note_released_heap() { releases_heaps_ = true; }
    void clear();

private:
    struct Sighting {
        uint64_t print = 0;
        uint64_t first_ns = 0;
    };

    struct KnownRange : CodeRange {
        // Before this, a heap that has been released may have been at its place.
        uint64_t from_ns = 0;
    };

    bool has_range_map();
    const KnownRange* known_range(uint64_t pc) const;
    std::optional<KnownRange> read_range(uint64_t pc);
    const NamedPiece* read_piece(const KnownRange& range, uint64_t pc);
    std::optional<Method> method_of(const CodePiece& piece, const CodeRange& range);
    // Since when this has been at its place.
    uint64_t sight(const CodePiece& piece, const Method& method);
    void survey(const CodeRange& range);

    const Target& target_;
    NameCache& names_;
    Methods methods_;
    uint64_t range_map_ = 0;
    bool releases_heaps_ = false;
    // All by their start.
    std::map<uint64_t, KnownRange> ranges_;
    std::map<uint64_t, NamedPiece> pieces_;
    tsl::robin_map<uint64_t, Sighting> sightings_;
    tsl::robin_map<uint64_t, uint64_t> surveyed_ns_;
};

}  // namespace erecord::dotnet
