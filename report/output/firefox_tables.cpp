#include "report/output/firefox_tables.h"

#include <algorithm>
#include <optional>

#include "format/base/text.h"

namespace ereport {
namespace {

struct CategoryLook {
    std::string_view name;
    std::string_view colour;
};

// In the order of FirefoxCategory. The viewer takes the first grey one for its default.
constexpr CategoryLook kCategories[] = {
    {"Other", "grey"}, {"Native", "blue"}, {"Kernel", "orange"},      {"Interpreted", "yellow"},
    {"JIT", "green"},  {"Waiting", "red"}, {"Idle wait", "darkgrey"},
};

constexpr uint32_t kLibraryResource = 1;

std::optional<uint32_t> unless_zero(uint32_t number) {
    return number != 0 ? std::optional(number) : std::nullopt;
}

// The viewer wants every column, also those that say nothing here.
template <typename Value>
void fill(JsonWriter& json, JsonWriter::Key key, const std::vector<uint32_t>& rows, Value value) {
    json.column(key, rows, [&](uint32_t) { return value; });
}

struct Inlining {
    uint32_t physical_frame = 0;
    uint32_t depth = 0;
};

Inlining inlining_of(const Profile& profile, uint32_t frame) {
    Inlining found{frame};
    while (const uint32_t outer = profile.frames[found.physical_frame].inlined_into) {
        found = {outer, found.depth + 1};
    }
    return found;
}

}  // namespace

uint32_t FirefoxTables::Numbering::number_of(uint32_t id) {
    if (!has(id)) {
        ids_.push_back(id);
        numbers_plus_one_[id] = ids_.size();
    }
    return numbers_plus_one_[id] - 1;
}

FirefoxTables::FirefoxTables(const Profile& profile)
    : profile_(profile),
      stacks_(profile.nodes.size()),
      frames_(profile.frames.size()),
      functions_(profile.functions.size()),
      symbols_(profile.functions.size()),
      modules_(profile.modules.size()),
      files_(profile.texts.size()) {
    // The viewer keeps a subcategory in a byte.
    for (uint32_t id = 1; id < profile.modules.size() && languages_.size() < UINT8_MAX; ++id) {
        if (profile.modules[id].recorded.kind == ecap::ModuleKind::kInterpreted) {
            languages_.push_back(id);
        }
    }
}

// A caller must come before its callees.
uint32_t FirefoxTables::number_of_stack(uint32_t stack) {
    path_.clear();
    for (uint32_t id = stack; id != 0 && !stacks_.has(id); id = profile_.nodes[id].parent) {
        path_.push_back(id);
    }
    std::for_each(path_.rbegin(), path_.rend(), [this](uint32_t id) { stacks_.number_of(id); });
    return stacks_.number_of(stack);
}

FirefoxCategory FirefoxTables::category_of(uint32_t frame) const {
    const uint32_t id = profile_.function_of(frame).module;
    const ecap::Module& module = profile_.modules[id].recorded;
    switch (module.kind) {
        case ecap::ModuleKind::kKernel:
        case ecap::ModuleKind::kKernelModule:
            return FirefoxCategory::kKernel;
        case ecap::ModuleKind::kInterpreted:
            return FirefoxCategory::kInterpreted;
        case ecap::ModuleKind::kAnonymous:
            return module.path == "[unknown]" ? FirefoxCategory::kOther : FirefoxCategory::kJit;
        default:
            return id != 0 ? FirefoxCategory::kNative : FirefoxCategory::kOther;
    }
}

void FirefoxTables::write_categories(JsonWriter& json) const {
    json.array("categories", [&] {
        for (const CategoryLook& category : kCategories) {
            json.object({}, [&] {
                json.put("name", category.name);
                json.put("color", category.colour);
                json.array("subcategories", [&] {
                    json.put({}, "Other");
                    if (FirefoxCategory(&category - kCategories) == FirefoxCategory::kInterpreted) {
                        for (const uint32_t id : languages_) {
                            json.put({}, profile_.texts[profile_.modules[id].name]);
                        }
                    }
                });
            });
        }
    });
}

// Each table numbers the rows of those after it.
void FirefoxTables::write(JsonWriter& json) {
    json.object("shared", [&] {
        json.object("stackTable", [&] { write_stacks(json); });
        json.object("frameTable", [&] { write_frames(json); });
        json.object("funcTable", [&] { write_functions(json); });
        json.object("nativeSymbols", [&] { write_symbols(json); });
        json.object("resourceTable", [&] { write_resources(json); });
        json.object("sources", [&] { write_sources(json); });
        json.array("stringArray", [&] {
            for (TextId id = 0; id < strings_.size(); ++id) {
                json.put({}, strings_[id]);
            }
        });
    });
    json.array("libs", [&] { write_libraries(json); });
}

void FirefoxTables::write_stacks(JsonWriter& json) {
    const std::vector<uint32_t>& rows = stacks_.ids();
    json.put("length", rows.size());
    json.column("frame", rows,
                [&](uint32_t id) { return frames_.number_of(profile_.nodes[id].frame); });
    json.column("prefix", rows, [&](uint32_t id) {
        const uint32_t parent = profile_.nodes[id].parent;
        return parent != 0 ? std::optional(stacks_.number_of(parent)) : std::nullopt;
    });
}

void FirefoxTables::write_frames(JsonWriter& json) {
    const std::vector<uint32_t>& rows = frames_.ids();
    json.put("length", rows.size());
    json.column("func", rows,
                [&](uint32_t id) { return functions_.number_of(profile_.frames[id].function); });
    json.column("line", rows, [&](uint32_t id) { return unless_zero(profile_.frames[id].line); });
    json.column("category", rows,
                [&](uint32_t id) { return static_cast<uint32_t>(category_of(id)); });
    json.column("subcategory", rows, [&](uint32_t id) {
        const auto found = std::ranges::find(languages_, profile_.function_of(id).module);
        return found != languages_.end() ? found - languages_.begin() + 1 : 0;
    });
    json.column("inlineDepth", rows, [&](uint32_t id) {
        return std::min<uint32_t>(inlining_of(profile_, id).depth, UINT8_MAX);
    });
    // The viewer marks a call as inlined only where it knows into what.
    json.column("nativeSymbol", rows, [&](uint32_t id) {
        const auto [physical, depth] = inlining_of(profile_, id);
        return depth != 0 ? std::optional(symbols_.number_of(profile_.frames[physical].function))
                          : std::nullopt;
    });
    // With addresses, it would offer to ask a symbol server about them.
    fill(json, "address", rows, -1);
    fill(json, "column", rows, nullptr);
    fill(json, "innerWindowID", rows, nullptr);
}

void FirefoxTables::write_functions(JsonWriter& json) {
    const std::vector<uint32_t>& rows = functions_.ids();
    const auto column = [&](JsonWriter::Key key, auto get) {
        json.column(key, rows, [&](uint32_t id) { return get(profile_.functions[id]); });
    };
    json.put("length", rows.size());
    column("name", [&](const Function& function) { return number_of_text(function.name); });
    // The viewer's filter for JavaScript then shows any language's own frames.
    column("isJS", [&](const Function& function) {
        return profile_.modules[function.module].recorded.kind == ecap::ModuleKind::kInterpreted;
    });
    column("resource", [&](const Function& function) {
        return function.module != 0 ? int64_t{modules_.number_of(function.module)} : -1;
    });
    column("source", [&](const Function& function) {
        return function.file != 0 ? std::optional(files_.number_of(function.file)) : std::nullopt;
    });
    column("lineNumber", [](const Function& function) { return unless_zero(function.start_line); });
    fill(json, "columnNumber", rows, nullptr);
    fill(json, "relevantForJS", rows, false);
}

void FirefoxTables::write_symbols(JsonWriter& json) {
    const std::vector<uint32_t>& rows = symbols_.ids();
    json.put("length", rows.size());
    json.column("name", rows,
                [&](uint32_t id) { return number_of_text(profile_.functions[id].name); });
    json.column("libIndex", rows,
                [&](uint32_t id) { return modules_.number_of(profile_.functions[id].module); });
    // It tells the symbols of a library apart by this.
    json.column("address", rows, [&](uint32_t id) { return symbols_.number_of(id); });
    fill(json, "functionSize", rows, nullptr);
}

void FirefoxTables::write_resources(JsonWriter& json) {
    const std::vector<uint32_t>& rows = modules_.ids();
    json.put("length", rows.size());
    json.column("name", rows,
                [&](uint32_t id) { return number_of_text(profile_.modules[id].name); });
    json.column("lib", rows, [&](uint32_t id) { return modules_.number_of(id); });
    fill(json, "type", rows, kLibraryResource);
    fill(json, "host", rows, nullptr);
}

void FirefoxTables::write_sources(JsonWriter& json) {
    const std::vector<uint32_t>& rows = files_.ids();
    json.put("length", rows.size());
    json.column("filename", rows, [&](TextId id) { return number_of_text(id); });
    fill(json, "uuid", rows, nullptr);
}

void FirefoxTables::write_libraries(JsonWriter& json) const {
    for (const uint32_t id : modules_.ids()) {
        const MergedModule& module = profile_.modules[id];
        const std::string build_id = ecap::to_hex(module.recorded.identity.build_id);
        json.object({}, [&] {
            json.put("name", profile_.texts[module.name]);
            json.put("path", profile_.texts[module.path]);
            json.put("debugName", profile_.texts[module.name]);
            json.put("debugPath", profile_.texts[module.path]);
            json.put("codeId", build_id.empty() ? std::nullopt : std::optional(build_id));
            json.put("breakpadId", "");
            json.put("arch", "");
        });
    }
}

}  // namespace ereport
