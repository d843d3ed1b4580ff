#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "record/stack/runtime/ruby/ruby_build.h"
#include "record/stack/runtime/ruby/ruby_versions.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord {

// Reads strings, symbols and class names from a Ruby process.
class RubyObjects {
public:
    RubyObjects(const RubyBuild& build, const InstanceContext& context);

    // Of a string, or of the first string of an array.
    std::optional<std::string> text(uint64_t address);
    std::optional<std::string> name_of_id(uint64_t id);
    // What goes before the name of a method of this class: "Cart#", "Cart.", or nothing for a
    // class that has no name.
    std::string qualifier(uint64_t owner);
    // For ruby_layout. 0 where they are not found.
    uint64_t find_collector_counts();

private:
    // An instance variable that Ruby keeps for itself, and its ID once that is known.
    struct HiddenVariable {
        std::string_view name;
        // Where later versions keep the same as a field.
        uint64_t offset = 0;
        uint64_t id = 0;
    };

    // 0 where there is none.
    uint64_t element(uint64_t array, uint64_t index);
    std::optional<std::string> name_in(uint64_t table, uint64_t serial);
    void find_symbol_table();
    std::string read_vm();
    void find_shapes();
    bool is_id_of(uint64_t id, HiddenVariable& variable);
    uint64_t variable_of(uint64_t owner, HiddenVariable& variable);
    uint64_t variable_in_table(uint64_t owner, HiddenVariable& variable);
    uint64_t variable_by_shape(uint64_t owner, HiddenVariable& variable);

    const RubyBuild& build_;
    const RubyVersion& version_;
    uint64_t load_bias_;
    TargetMemory& memory_;
    // The address of the variable that holds the array of names by ID.
    uint64_t symbol_table_ = 0;
    uint64_t shapes_ = 0;
    HiddenVariable class_path_{"__classpath__", version_.class_path};
    HiddenVariable attached_{"__attached__", version_.attached_object};
};

}  // namespace erecord
