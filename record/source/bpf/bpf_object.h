#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/core/core_wire.h"

struct bpf_link;
struct bpf_map;
struct bpf_object;
struct bpf_program;

namespace erecord {

// Its place among the objects that the recorder carries, counting from 1. 0 where there is none.
uint32_t object_number(std::string_view name);

// What bpf/packed_object.S.in has embedded. Throws Error.
std::string unpack(const uint64_t* packed);

// In the form that suits this kernel. Throws Error.
std::string_view object_bytes(std::string_view name);

// `event` is an event's object, once it is loaded. Throws Error.
void set_stage(const bpf_object& event, uint32_t stage, const bpf_program& program);

// Moves a program that is to be loaded to a tracepoint. Throws Error.
void set_hook(bpf_program& program, const char* tracepoint);

// An event's loaded object, and its program to which an interpreter's walker passes a sample on.
struct EventObject {
    const bpf_object& object;
    const bpf_program& last_stage;
    const settings& config;
    // The tracepoint of that program, where it is not the one that its section names.
    const char* hook = nullptr;
};

// The object of bpf/.../NAME.bpf.c, which works with the maps of one that is loaded already. Every
// method throws Error.
class BpfObject {
public:
    // It shares each map that `parent` has under the same name, except those in `own_maps`, which
    // only get the same size.
    BpfObject(std::string_view name, const bpf_object& parent, const settings& config,
              const std::vector<std::string_view>& own_maps = {});
    // That of an event, beside the object that is always loaded.
    static BpfObject of_event(std::string_view name, const bpf_object& first,
                              const settings& config);

    bpf_object& get() const { return *object_; }
    // The object must have one of that name.
    bpf_map& map(const char* name) const;
    bpf_program& program(const char* name) const;

    // The constants in a section such as ".rodata.waits".
    template <typename Settings>
    void set_constants(const char* section, const Settings& constants) {
        set_constants(section, &constants, sizeof(constants));
    }
    void load();
    // It stays attached for as long as this lives.
    const bpf_link& attach(const char* program_name);

private:
    void set_constants(const char* section, const void* constants, size_t bytes);

    std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
    std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links_;
};

}  // namespace erecord
