#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "report/output/json_writer.h"
#include "report/profile/profile.h"

namespace ereport {

enum class FirefoxCategory : uint32_t {
    kOther,
    kNative,
    kKernel,
    kInterpreted,
    kJit,
    kWait,
    kIdle
};

// The stacks, frames, functions and strings that all threads of a Firefox profile share. They hold
// only what was asked for by number, so nothing that a filter dropped is in the file.
class FirefoxTables {
public:
    explicit FirefoxTables(const Profile& profile);

    uint32_t number_of_stack(uint32_t stack);
    uint32_t number_of_text(std::string_view text) { return strings_.intern(text); }

    void write_categories(JsonWriter& json) const;
    // After the last number was asked for.
    void write(JsonWriter& json);

private:
    // Some of the profile's ids, numbered from 0 in the order of their first use.
    class Numbering {
    public:
        explicit Numbering(size_t ids) : numbers_plus_one_(ids) {}

        bool has(uint32_t id) const { return numbers_plus_one_[id] != 0; }
        uint32_t number_of(uint32_t id);
        const std::vector<uint32_t>& ids() const { return ids_; }

    private:
        std::vector<uint32_t> numbers_plus_one_;
        std::vector<uint32_t> ids_;
    };

    FirefoxCategory category_of(uint32_t frame) const;
    uint32_t number_of_text(TextId id) { return strings_.intern(profile_.texts[id]); }
    void write_stacks(JsonWriter& json);
    void write_frames(JsonWriter& json);
    void write_functions(JsonWriter& json);
    void write_symbols(JsonWriter& json);
    void write_resources(JsonWriter& json);
    void write_sources(JsonWriter& json);
    void write_libraries(JsonWriter& json) const;

    const Profile& profile_;
    Numbering stacks_;
    Numbering frames_;
    Numbering functions_;
    // The functions that others are inlined into.
    Numbering symbols_;
    // Each is a library and a resource, of the same number.
    Numbering modules_;
    Numbering files_;
    // The modules of languages: the subcategories of interpreted code, after "Other".
    std::vector<uint32_t> languages_;
    Texts strings_;
    std::vector<uint32_t> path_;
};

}  // namespace ereport
