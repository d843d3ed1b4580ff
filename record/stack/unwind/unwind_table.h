#pragma once

#include <tsl/robin_map.h>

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
#include "record/stack/unwind/plain_step.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// The rules of one file, worked out as samples ask for them. The references must outlive it.
class UnwindTable final : public FileTables {
public:
    UnwindTable(const ElfImage& image, const ecap::Module& module, std::unique_ptr<RowSource> rows)
        : image_(image), module_(module), rows_(std::move(rows)) {}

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
    // `rule` is null where the file has no unwind data for the offset.
    RuleSpan find(ecap::FileOffset offset) { return entry_at(offset).span; }

    // The file's bytes from `offset` on.
    std::string_view code(ecap::FileOffset offset) const;

    size_t entries() const override { return spans_.size(); }

private:
    struct KnownRow {
        uint64_t start;
        const Rule* rule;
    };

    Entry& learn(ecap::FileOffset offset);

    const ElfImage& image_;
    const ecap::Module& module_;
    std::unique_ptr<RowSource> rows_;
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
    using OpenRows = std::function<std::unique_ptr<RowSource>(const Binary&)>;
    UnwindTables(BinaryCache& binaries, OpenRows open_rows)
        : binaries_(binaries), open_rows_(std::move(open_rows)) {}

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
    OpenRows open_rows_;
};

}  // namespace erecord
