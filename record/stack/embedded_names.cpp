#include "record/stack/embedded_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "format/base/limits.h"
#include "format/base/text.h"
#include "format/elf/elf_view.h"
#include "format/elf/symbol_table.h"
#include "record/process/binary.h"
#include "record/process/debug_file.h"
#include "record/process/elf_image.h"
#include "record/stack/runtime/runtime.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

constexpr size_t kMostNameBytes = size_t{16} << 20;
constexpr size_t kMostTableBytes = size_t{48} << 20;
constexpr size_t kEntryBytes = 256;
// An index takes about three times the room of the sections that it is made from.
constexpr size_t kIndexBytesPerByte = 3;

}  // namespace

// They point into the file's mapping, but not into the image or its Elf handle.
class EmbeddedNames::Tables {
public:
    Tables(const ElfImage& image, const std::string& build_id, const Registry& registry, Host& host)
        : view_(image.elf()),
          debug_image_(view_.section(".symtab") ? nullptr : map_debug_file(host, build_id)),
          debug_view_(debug_image_ ? debug_image_->elf() : nullptr),
          symbols_({&view_, &debug_view_}) {
        for (const auto& runtime : registry.runtimes) {
            if (std::unique_ptr<NameTable> table = runtime->open_names(image.elf())) {
                of_runtimes_.push_back(std::move(table));
            }
        }
        for (const ecap::ElfView* view : {&view_, &debug_view_}) {
            for (const ecap::ElfSection& section : view->sections()) {
                if (section.type == SHT_SYMTAB || section.type == SHT_DYNSYM ||
                    section.name == ".eh_frame") {
                    bytes_ += section.bytes.size() * kIndexBytesPerByte;
                }
            }
        }
    }

    bool is_intact() const { return !debug_image_ || debug_image_->is_intact(); }
    size_t bytes() const { return bytes_; }
    // False once the file was closed, and opened again elsewhere in memory.
    bool point_into(const ElfImage& image) const {
        return view_.file().data() == image.bytes().data();
    }

    // `inferred` is where the analysis has its function start.
    FrameName find(ecap::ElfAddress address, std::optional<ecap::ElfAddress> inferred,
                   std::string_view path) const {
        for (const std::unique_ptr<NameTable>& table : of_runtimes_) {
            if (std::optional<FrameName> name = table->find(address)) {
                return std::move(*name);
            }
        }
        if (const std::optional<ecap::FunctionSymbol> symbol = symbols_.find(address)) {
            return {.function = symbols_.name_in_source(symbol->name),
                    .mangled = ecap::limits::cut(symbol->name)};
        }
        if (const auto label = symbols_.label_before(address);
            label && label->address == inferred) {
            return {.mangled = ecap::limits::cut(label->name)};
        }
        // Only the file can tell which unnamed addresses are one function.
        if (const std::optional<ecap::ElfAddress> start = symbols_.function_start(address)) {
            return {.function = fmt::format("{}+{:#x}", ecap::file_name_of(path), raw(*start))};
        }
        return {};
    }

private:
    ecap::ElfView view_;
    std::unique_ptr<ElfImage> debug_image_;
    ecap::ElfView debug_view_;
    std::vector<std::unique_ptr<NameTable>> of_runtimes_;
    ecap::SymbolTable symbols_;
    size_t bytes_ = size_t{16} << 10;
};

EmbeddedNames::EmbeddedNames(const Registry& registry, Host& host)
    : registry_(registry), host_(host) {}

EmbeddedNames::~EmbeddedNames() = default;

const FrameName* EmbeddedNames::find(const std::shared_ptr<Binary>& binary,
                                     ecap::FileOffset offset) {
    const ecap::Module& module = binary->description();
    // The vDSO travels whole.
    if (module.kind != ecap::ModuleKind::kElf) {
        return nullptr;
    }
    const auto [entry, is_new] = known_.try_emplace(binary.get());
    Known& known = entry->second;
    if (is_new) {
        known.binary = binary;
        name_bytes_ += kEntryBytes;
    }
    auto found = known.names.find(raw(offset));
    if (found == known.names.end()) {
        const ElfImage* image = binary->image();
        const std::optional<ecap::ElfAddress> address = module.to_elf_address(offset);
        if (!image || !address || !image->is_intact()) {
            return nullptr;
        }
        if (!known.tables || !known.tables->point_into(*image)) {
            make_room_for_tables();
            known.tables =
                std::make_unique<Tables>(*image, module.identity.build_id, registry_, host_);
            image->release_pages();
        }
        known.last_miss = ++misses_;
        const std::optional<uint64_t> inferred = binary->find_inferred(raw(offset));
        FrameName name = known.tables->find(
            *address, inferred ? module.to_elf_address(ecap::FileOffset{*inferred}) : std::nullopt,
            module.path);
        // What was read while the file changed may be another build's.
        if (!image->is_intact() || !known.tables->is_intact()) {
            known.tables.reset();
            return nullptr;
        }
        name_bytes_ += kEntryBytes + name.function.size() + name.mangled.size() + name.file.size();
        found = known.names.emplace(raw(offset), std::move(name)).first;
    }
    const FrameName& name = found->second;
    return name.function.empty() && name.mangled.empty() ? nullptr : &name;
}

void EmbeddedNames::make_room_for_tables() {
    std::vector<Known*> open;
    for (auto& [binary, known] : known_) {
        if (known.binary.expired()) {
            known.tables.reset();
        } else if (known.tables) {
            open.push_back(&known);
        }
    }
    std::ranges::sort(open, std::greater(), &Known::last_miss);
    // The largest is not counted, so that one huge program does not push out its own libraries.
    size_t bytes = 0;
    size_t largest = 0;
    for (Known* known : open) {
        bytes += known->tables->bytes();
        largest = std::max(largest, known->tables->bytes());
        if (bytes - largest > kMostTableBytes) {
            known->tables.reset();
        }
    }
}

void EmbeddedNames::trim() {
    if (name_bytes_ < kMostNameBytes) {
        return;
    }
    std::erase_if(known_, [](const auto& entry) { return !entry.second.tables; });
    for (auto& [binary, known] : known_) {
        known.names = {};
    }
    name_bytes_ = 0;
}

}  // namespace erecord
