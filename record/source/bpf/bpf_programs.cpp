#include "record/source/bpf/bpf_programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <cstdlib>

#include "record/source/bpf/bpf_object.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/kernel_structs.h"
#include "record/source/bpf/skeleton.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

void set_sizes(cpu_bpf& object, const settings& wanted, const MapSizes& sizes) {
    const int cpus = libbpf_num_possible_cpus();
    if (cpus < 0) {
        fail_to("size", -cpus);
    }
    auto& maps = object.maps;
    bpf_map__set_max_entries(maps.pids, sizes.pids);
    bpf_map__set_max_entries(maps.counts_even, sizes.counts);
    bpf_map__set_max_entries(maps.counts_odd, sizes.counts);
    bpf_map__set_max_entries(maps.stacks, sizes.stacks);
    bpf_map__set_max_entries(maps.rules, sizes.rules / SLOTS_PER_BUCKET);
    bpf_map__set_max_entries(maps.ring, sizes.ring);
    bpf_map__set_max_entries(maps.stats, cpus);
    bpf_map__set_max_entries(maps.scratch, cpus);
    bpf_map__set_value_size(maps.scratch, SCRATCH_BYTES(wanted.word_capacity));
}

static_assert(NamePattern::kFails == NAME_FAILS && NamePattern::kMatches == NAME_MATCHES &&
              NamePattern::kFirstState == NAME_FIRST_STATE &&
              sizeof(NamePattern::State) == sizeof(name_state));

void set_name_states(const bpf_map& map, const NamePattern& name) {
    for (uint32_t number = 0; number < name.states().size(); ++number) {
        if (bpf_map_update_elem(bpf_map__fd(&map), &number, &name.states()[number], BPF_ANY) != 0) {
            fail_to("set up", errno);
        }
    }
}

// As cpu_bpf__open_opts. The skeleton fits the object for old kernels too, as it goes by names.
void open_into(cpu_bpf* object, const bpf_object_open_opts& options) {
    if (!object || cpu_bpf__create_skeleton(object) != 0) {
        fail_to("open", ENOMEM);
    }
    if (kernel_features().is_old()) {
        const std::string_view bytes = object_bytes("cpu");
        object->skeleton->data = bytes.data();
        object->skeleton->data_sz = bytes.size();
    }
    if (const int error = bpf_object__open_skeleton(object->skeleton, &options)) {
        fail_to("open", -error);
    }
}

void locate_user_registers(const cpu_bpf& object) {
    bpf_link* link =
        bpf_program__attach(bpf_object__find_program_by_name(object.obj, "locate_user_registers"));
    if (!link) {
        fail_to("attach", errno);
    }
    // Any system call runs it.
    ::getppid();
    bpf_link__destroy(link);
    if (object.data_shared->shared.user_registers_offset == 0) {
        fail_to("set up", EOPNOTSUPP);
    }
}

}  // namespace

BpfPrograms::BpfPrograms(const settings& wanted, const MapSizes& sizes, const NamePattern* name,
                         bool verbose)
    : object_(nullptr, cpu_bpf__destroy) {
    const ShortageWatch shortage;
    listen_to_libbpf(verbose);
    const KernelStructs structs;
    const bpf_object_open_opts options{.sz = sizeof(options),
                                       .btf_custom_path = structs.path().c_str()};
    object_.reset(static_cast<cpu_bpf*>(std::calloc(1, sizeof(cpu_bpf))));
    open_into(object_.get(), options);
    structs.choose(*bpf_object__btf(object_->obj));
    object_->rodata_config->config = wanted;
    set_sizes(*object_, wanted, sizes);
    bpf_program__set_autoload(object_->progs.on_exit, wanted.pid_namespace != 0);
    bpf_program__set_autoload(object_->progs.on_rename, name != nullptr);
    bpf_program__set_autoload(object_->progs.name_kernel_address,
                              kernel_features().names_addresses);
    bpf_map__set_autocreate(object_->maps.name_states, name != nullptr);
    bpf_map__set_max_entries(object_->maps.name_states, name ? name->states().size() : 0);
    if (const int error = cpu_bpf__load(object_.get())) {
        fail_to("load", -error);
    }
    // libbpf leaves the globals unmapped if its probe for that feature fails.
    if (shortage.error_number() != 0 || !object_->bss || !object_->data_shared) {
        fail_to("load", shortage.error_number() != 0 ? shortage.error_number() : EOPNOTSUPP);
    }
    if (name) {
        set_name_states(*object_->maps.name_states, *name);
    }
    if (kernel_features().is_old()) {
        locate_user_registers(*object_);
    }
    set_stage(*object_->obj, LAST_STAGE, *object_->progs.on_tick);
    if (const int error = cpu_bpf__attach(object_.get())) {
        fail_to("attach", -error);
    }
    rules_ = SharedArray<rule_bucket>(object_->maps.rules);
}

const settings& BpfPrograms::config() const {
    return object_->rodata_config->config;
}

shared_globals& BpfPrograms::globals() const {
    return object_->data_shared->shared;
}

}  // namespace erecord
