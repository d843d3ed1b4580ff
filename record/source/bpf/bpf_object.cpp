#include "record/source/bpf/bpf_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <zlib.h>

#include <algorithm>
#include <map>

#include "bpf/objects.h"
#include "format/base/byte_reader.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/system/shortage_watch.h"

// Each is a length, which that many bytes follow.
#define DECLARE_OBJECT(name) extern "C" const uint64_t name##_packed_bpf[], name##_old_packed_bpf[];
FOR_EACH_BPF_OBJECT(DECLARE_OBJECT)

namespace erecord {

namespace {

struct Embedded {
    std::string_view name;
    const uint64_t* packed;
    const uint64_t* packed_old;
};

#define EMBEDDED_ROW(name) {#name, name##_packed_bpf, name##_old_packed_bpf},
constexpr Embedded kObjects[] = {FOR_EACH_BPF_OBJECT(EMBEDDED_ROW)};
// The last stage is left for an event's own use.
static_assert(std::size(kObjects) < MOST_STAGES - 1);

void check(const char* step, int result) {
    if (result < 0) {
        fail_to(step, -result);
    }
}

}  // namespace

std::string unpack(const uint64_t* packed) {
    const std::string_view gzip(reinterpret_cast<const char*>(packed + 1), *packed);
    // It ends with the length of what it holds.
    std::string bytes(ecap::ByteReader(gzip, gzip.size() - sizeof(uint32_t)).u32(), '\0');
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(gzip.data())),
                    .avail_in = static_cast<uInt>(gzip.size()),
                    .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                    .avail_out = static_cast<uInt>(bytes.size())};
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    const bool is_whole =
        inflateInit2(&stream, kGzipWindow) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    check("unpack", is_whole ? 0 : -ENOMEM);
    return bytes;
}

uint32_t object_number(std::string_view name) {
    const auto* found = std::ranges::find(kObjects, name, &Embedded::name);
    return found == std::end(kObjects) ? 0 : found - kObjects + 1;
}

std::string_view object_bytes(std::string_view name) {
    const uint32_t number = object_number(name);
    if (number == 0) {
        fail_to("find", ENOENT);
    }
    const Embedded& object = kObjects[number - 1];
    // libbpf reads them for as long as the object is open.
    static std::map<uint32_t, std::string> unpacked;
    std::string& bytes = unpacked[number];
    if (bytes.empty()) {
        bytes = unpack(kernel_features().is_old() ? object.packed_old : object.packed);
    }
    return bytes;
}

void set_stage(const bpf_object& event, uint32_t stage, const bpf_program& program) {
    const int descriptor = bpf_program__fd(&program);
    check("join", bpf_map_update_elem(bpf_object__find_map_fd_by_name(&event, "stages"), &stage,
                                      &descriptor, BPF_ANY));
}

void set_hook(bpf_program& program, const char* tracepoint) {
    check("load", bpf_program__set_attach_target(&program, 0, tracepoint));
}

BpfObject::BpfObject(std::string_view name, const bpf_object& parent, const settings& config,
                     const std::vector<std::string_view>& own_maps)
    : object_(nullptr, bpf_object__close) {
    const std::string_view bytes = object_bytes(name);
    const std::string object_name(name);
    const bpf_object_open_opts options{.sz = sizeof(options), .object_name = object_name.c_str()};
    // Or else an old one would be taken for a shortage.
    errno = 0;
    object_.reset(bpf_object__open_mem(bytes.data(), bytes.size(), &options));
    if (!object_) {
        fail_to("open", errno);
    }
    for (bpf_map* own = nullptr; (own = bpf_object__next_map(object_.get(), own));) {
        const std::string map_name = bpf_map__name(own);
        const bpf_map* other = bpf_object__find_map_by_name(&parent, map_name.c_str());
        if (map_name == ".rodata.config") {
            check("set up", bpf_map__set_initial_value(own, &config, sizeof(config)));
        } else if (map_name == "scratch_holders" && !config.holds_scratch) {
            bpf_map__set_autocreate(own, false);
        } else if (map_name == "lasting") {
            bpf_map__set_max_entries(own, LASTING_BUCKETS(config.rule_bucket_mask + 1));
        } else if (std::ranges::count(own_maps, map_name) != 0) {
            bpf_map__set_max_entries(own, bpf_map__max_entries(other));
            bpf_map__set_value_size(own, bpf_map__value_size(other));
        } else if (other && (!bpf_map__is_internal(own) || map_name == ".data.shared")) {
            check("join", bpf_map__reuse_fd(own, bpf_map__fd(other)));
        }
    }
}

BpfObject BpfObject::of_event(std::string_view name, const bpf_object& first,
                              const settings& config) {
    std::vector<std::string_view> own_maps{"scratch", "stages", "stats", "register_copies"};
    // An NMI would wait forever for the lock of an LRU list that it has interrupted the holder of.
    if (config.runs_in_nmi) {
        own_maps.emplace_back("stacks");
    }
    return {name, first, config, own_maps};
}

void BpfObject::set_constants(const char* section, const void* constants, size_t bytes) {
    check("set up", bpf_map__set_initial_value(&map(section), constants, bytes));
}

bpf_map& BpfObject::map(const char* name) const {
    return *bpf_object__find_map_by_name(object_.get(), name);
}

bpf_program& BpfObject::program(const char* name) const {
    return *bpf_object__find_program_by_name(object_.get(), name);
}

void BpfObject::load() {
    const ShortageWatch shortage;
    errno = 0;
    check("load", bpf_object__load(object_.get()));
    check("load", -shortage.error_number());
    // Loading may have read the kernel's type information, which is megabytes.
    ::malloc_trim(0);
}

const bpf_link& BpfObject::attach(const char* program_name) {
    auto& link = links_.emplace_back(nullptr, bpf_link__destroy);
    link.reset(bpf_program__attach(&program(program_name)));
    if (!link) {
        fail_to("attach", errno);
    }
    return *link;
}

}  // namespace erecord
