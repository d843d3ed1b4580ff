#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string_view>

#include "format/elf/module.h"
#include "record/model/mapping.h"
#include "record/process/binary.h"
#include "record/process/binary_cache.h"
#include "record/process/elf_image.h"
#include "record/process/process.h"
#include "record/stack/unwind/inference.h"
#include "record/stack/unwind/plain_step.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// The rules of one file, worked out as samples ask for them. The references must outlive it.
class UnwindTable final : public FileTables {
public:
    // `inference` may be null.
    UnwindTable(Binary& binary, std::unique_ptr<RowSource> rows,
                std::unique_ptr<FileInference> inference)
        : binary_(binary),
          image_(*binary.image()),
          rows_(std::move(rows)),
          inference_(std::move(inference)) {}

    struct Entry {
        RuleSpan span;
        // Left for a walk to work out.
        PlainStep plain;
    };

    // It lasts until the next call.
    Entry& entry_at(ecap::FileOffset offset) {
        const auto known = spans_.find(ecap::raw(offset));
        return known != spans_.end() ? known.value() : learn(offset);
    }
    // `rule` is null where neither the file's unwind data nor its code tell one.
    RuleSpan find(ecap::FileOffset offset) { return entry_at(offset).span; }

    // Only unwind data describes one, so no code is analysed for this. Null for any other frame.
    const Rule* find_signal_frame(ecap::FileOffset offset);

    // The file's bytes from `offset` on.
    std::string_view code(ecap::FileOffset offset) const;

    // Whether the code there is analysed where the file has no unwind data for it.
    bool analyses(ecap::FileOffset offset);
    // As that of FileInference. `frame` is empty for one in other code.
    bool may_lead_to(ecap::FileOffset target, std::optional<ecap::FileOffset> frame);

    // An inferred frame's return address, by its distance from the frame's own, needs only one
    // check.
    void note_caller(ecap::FileOffset frame, uint64_t distance) {
        callers_.insert(key_of(frame, distance));
    }
    bool knows_caller(ecap::FileOffset frame, uint64_t distance) const {
        return callers_.contains(key_of(frame, distance));
    }

    size_t entries() const override {
        return spans_.size() + callers_.size() + (inference_ ? inference_->entries() : 0);
    }

private:
    struct KnownRow {
        uint64_t start;
        const Rule* rule;
    };

    static uint64_t key_of(ecap::FileOffset frame, uint64_t distance) {
        const uint64_t mixed = ecap::raw(frame) * 0x9e3779b97f4a7c15;
        return (mixed ^ mixed >> 32) + distance;
    }

    Entry& learn(ecap::FileOffset offset);

    Binary& binary_;
    const ElfImage& image_;
    std::unique_ptr<RowSource> rows_;
    std::unique_ptr<FileInference> inference_;
    tsl::robin_set<uint64_t> callers_;
    std::set<Rule> rules_;
    std::map<uint64_t, KnownRow> rows_by_end_;
    tsl::robin_map<uint64_t, Entry> spans_;
    // For an answer that is not kept.
    Entry passing_;
};

// Gives each open file its table, at the first frame in it.
class UnwindTables {
public:
    // It is given an open file, and returns null for one of an unknown CPU.
    using Open = std::function<std::unique_ptr<UnwindTable>(Binary&)>;
    // The references must outlive it.
    UnwindTables(BinaryCache& binaries, Inference& inference, Open open)
        : binaries_(binaries), inference_(inference), open_(std::move(open)) {}

    Inference& inference() { return inference_; }

    // Null for code that has no file, or whose file cannot be read.
    UnwindTable* find(const Process& process, const Mapping& mapping) {
        binaries_.keep_open(process, mapping);
        Binary& binary = *mapping.binary;
        return binary.tables() || !binary.image() ? static_cast<UnwindTable*>(binary.tables())
                                                  : open(binary);
    }

private:
    UnwindTable* open(Binary& binary);

    BinaryCache& binaries_;
    Inference& inference_;
    Open open_;
};

}  // namespace erecord
