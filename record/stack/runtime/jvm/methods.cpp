#include "record/stack/runtime/jvm/methods.h"

#include <algorithm>
#include <bit>

#include "format/base/limits.h"
#include "format/base/mix.h"
#include "record/stack/runtime/jvm/encodings.h"
#include "record/stack/runtime/jvm/known_classes.h"

namespace erecord::jvm {
namespace {

constexpr uint64_t kNativeAccess = 0x100;
constexpr uint64_t kHasLines = 1;
// A method has at most 65,535 bytecodes, and rarely more than a line for each few.
constexpr uint64_t kMostLineBytes = 128 << 10;
constexpr size_t kEntryBytes = 64;

uint64_t print_of_parts(const Layout& layout, uint64_t const_method, std::string_view fixed) {
    return mix(mix(const_method, layout.pool.in(fixed)),
               layout.name_index.in(fixed) << 32 | layout.signature_index.in(fixed) << 16 |
                   layout.code_size.in(fixed));
}

}  // namespace

Methods::Found Methods::find(uint64_t address) {
    if (const auto known = by_address_.find(address); known != by_address_.end()) {
        const Method& method = *known->second;
        const uint64_t event_ns = memory_.event_ns();
        if (method.lasts_while == unloading_.count() && method.first_read_ns <= event_ns) {
            return {&method};
        }
        if (method.last_read_ns >= event_ns && method.first_read_ns <= event_ns) {
            return {&method};
        }
    }
    return read_anew(address);
}

Methods::Found Methods::find_again(uint64_t address) {
    const Found found = find(address);
    if (!found.method || found.method->last_read_ns >= memory_.event_ns()) {
        return found;
    }
    const uint64_t began_ns = memory_.now_ns();
    if (print_of(address).value_or(found.method->print) != found.method->print) {
        return read_anew(address);
    }
    by_address_[address]->last_read_ns = began_ns;
    return found;
}

Methods::Found Methods::read_anew(uint64_t address) {
    const uint64_t began_ns = memory_.now_ns();
    std::optional<Method> fresh = names_.is_full() ? std::nullopt : read(address);
    if (!fresh) {
        return {.doubt = unloading_.may_have_happened_since(memory_.event_ns())
                             ? Doubt::kReplaced
                             : Doubt::kUnreadable};
    }
    Method*& known = by_address_[address];
    if (!known || known->print != fresh->print || known->pool_cache != fresh->pool_cache ||
        known->name != fresh->name) {
        names_.charge(kEntryBytes + sizeof(Method) + fresh->lines.memory_bytes() +
                      2 * fresh->name.mangled.size() + fresh->name.file.size());
        known = &all_.emplace_back(std::move(*fresh));
        known->first_read_ns = memory_.now_ns();
    }
    Method& method = *known;
    method.last_read_ns = began_ns;
    const bool was_loader_known = unloading_.has_ever_changed() && was_loader_there(method);
    // While it was on the stack it could not begin to be unloaded.
    if (!unloading_.may_have_happened()) {
        method.lasts_while = unloading_.count();
    } else if (method.first_read_ns > memory_.event_ns() && !was_loader_known) {
        return {.doubt = Doubt::kReplaced};
    }
    method.first_read_ns = std::min(method.first_read_ns, memory_.event_ns());
    return {&method};
}

// A loader's classes are unloaded all at once. Their memory keeps its contents, so the witness
// counts only while the loader's list leads to it. That has the newest class first.
bool Methods::was_loader_there(const Method& method) {
    constexpr int kMostNewClasses = 256;
    const auto name_of = [this](uint64_t address) {
        return read_symbol(layout_, memory_, address + layout_.class_name.offset).value_or("");
    };
    Witness& witness = loaders_[method.loader];
    const uint64_t newest = read_field(memory_, layout_.loader_classes, method.loader).value_or(0);
    uint64_t listed = witness.class_address != 0 ? newest : 0;
    for (int count = 0; listed != 0 && listed != witness.class_address && count < kMostNewClasses;
         ++count) {
        listed = read_field(memory_, layout_.class_next, listed).value_or(0);
    }
    const bool is_same =
        listed != 0 && listed == witness.class_address && name_of(listed) == witness.name;
    if (!is_same || listed != newest) {
        witness = {newest, name_of(newest), is_same ? witness.since_ns : memory_.now_ns()};
        names_.charge(kEntryBytes + witness.name.size());
    }
    return is_same && witness.since_ns <= memory_.event_ns();
}

std::optional<uint64_t> Methods::print_of(uint64_t address) {
    const std::optional<uint64_t> const_method = read_field(memory_, layout_.const_method, address);
    if (!const_method) {
        return std::nullopt;
    }
    return print_of_parts(layout_, *const_method,
                          read_bytes(memory_, *const_method, layout_.const_method_bytes));
}

std::optional<Method> Methods::read(uint64_t address) {
    const std::string head =
        address % kWord == 0 ? read_bytes(memory_, address, layout_.method_bytes) : "";
    const uint64_t const_method = layout_.const_method.in(head);
    const std::string fixed =
        head.empty() ? "" : read_bytes(memory_, const_method, layout_.const_method_bytes);
    const uint64_t const_flags = layout_.const_flags.in(fixed);
    Method method{
        .code_address = const_method + layout_.const_method_bytes,
        .code_bytes = static_cast<uint16_t>(layout_.code_size.in(fixed)),
        .is_native = (layout_.access_flags.in(head)&kNativeAccess) != 0,
        .is_hidden = ((layout_.method_flags ? layout_.method_flags.in(head) : const_flags) &
                      layout_.hidden_bit) != 0,
        .address = address,
        .print = print_of_parts(layout_, const_method, fixed)};
    const uint64_t lines_address = method.code_address + method.code_bytes;
    const uint64_t end = const_method + layout_.const_words.in(fixed)*kWord;
    if (end < lines_address || !read_names(method, fixed)) {
        return std::nullopt;
    }
    if (const_flags & kHasLines) {
        method.lines = read_lines(
            read_bytes(memory_, lines_address, std::min(end - lines_address, kMostLineBytes)),
            layout_.version);
        method.name.start_line = method.lines.find(0);
    }
    return memory_.is_cut_off() ? std::nullopt : std::optional(std::move(method));
}

bool Methods::read_names(Method& method, std::string_view fixed) {
    const uint64_t pool_address = layout_.pool.in(fixed);
    const std::string pool = read_bytes(memory_, pool_address, layout_.pool_bytes);
    const auto constant = [&](uint64_t index) {
        return index != 0 && index < layout_.pool_length.in(pool)
                   ? read_symbol(layout_, memory_,
                                 pool_address + layout_.pool_bytes + index * kWord)
                   : std::nullopt;
    };
    method.pool_cache = layout_.pool_cache.in(pool);
    method.class_address = layout_.pool_class.in(pool);
    const std::optional<std::string> name = constant(layout_.name_index.in(fixed));
    const std::optional<std::string> descriptor = constant(layout_.signature_index.in(fixed));
    const std::optional<std::string> owner =
        name ? read_symbol(layout_, memory_, method.class_address + layout_.class_name.offset)
             : std::nullopt;
    if (!name || !owner || !descriptor || !descriptor->starts_with('(')) {
        return false;
    }
    const uint64_t file_index =
        layout_.pool_file_index
            ? layout_.pool_file_index.in(pool)
            : read_field(memory_, layout_.class_file_index, method.class_address).value_or(0);
    const std::optional<std::string> file = constant(file_index);
    const std::optional<uint64_t> loader =
        read_field(memory_, layout_.class_loader, method.class_address);
    // A class that is made at run time has its address in its name.
    const std::string function =
        class_name_of(owner->substr(0, owner->find("+0x"))) + "." + to_utf8(*name);
    method.loader = loader.value_or(0);
    method.name = {.function = ecap::limits::cut(function),
                   .mangled = ecap::limits::cut(function + parameters_of(*descriptor)),
                   .file = ecap::limits::cut(
                       to_utf8(file ? owner->substr(0, owner->rfind('/') + 1) + *file : ""))};
    // The JVM makes these up to pass a call on, with a pool that holds only their name and type.
    method.is_hidden |= *owner == "java/lang/invoke/MethodHandle" &&
                        (name->starts_with("linkTo") || *name == "invokeBasic");
    return loader && (file || file_index == 0 || method.is_hidden);
}

const NamedFrame* Methods::name(const Method& method, uint32_t index, const NamedFrame* outer) {
    const uint32_t line = method.lines.find(index);
    const NamedFrame*& known =
        frames_[{0, std::bit_cast<uint64_t>(&method), std::bit_cast<uint64_t>(outer), line}];
    if (!known) {
        FrameName name = method.name;
        name.line = line;
        name.inlined_into = outer ? &outer->first : nullptr;
        known = names_.intern(std::move(name));
        names_.charge(kEntryBytes);
    }
    return known;
}

void Methods::forget() {
    all_ = std::deque<Method>();
    by_address_ = decltype(by_address_)();
    loaders_ = decltype(loaders_)();
    frames_ = decltype(frames_)();
}

}  // namespace erecord::jvm
