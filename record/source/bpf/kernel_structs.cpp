#include "record/source/bpf/kernel_structs.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "record/source/bpf/libbpf_support.h"
#include "record/system/files.h"

namespace erecord {
namespace {

constexpr const char* kAllTypes = "/sys/kernel/btf/vmlinux";

int checked(int result) {
    if (result < 0) {
        fail_to("load", -result);
    }
    return result;
}

// What follows a type's common part.
size_t tail_bytes(const btf_type& type) {
    switch (btf_kind(&type)) {
        case BTF_KIND_INT:
        case BTF_KIND_VAR:
        case BTF_KIND_DECL_TAG:
            return sizeof(uint32_t);
        case BTF_KIND_ARRAY:
            return sizeof(struct btf_array);
        case BTF_KIND_ENUM:
        case BTF_KIND_FUNC_PROTO:
            return btf_vlen(&type) * sizeof(btf_param);
        case BTF_KIND_STRUCT:
        case BTF_KIND_UNION:
        case BTF_KIND_DATASEC:
        case BTF_KIND_ENUM64:
            return btf_vlen(&type) * sizeof(btf_member);
        default:
            return 0;
    }
}

// All of it, held once. libbpf can only parse a copy of its own.
class KernelTypes {
public:
    KernelTypes() {
        const ecap::UniqueFd file = open_file(kAllTypes, O_RDONLY);
        struct stat status {};
        checked(file && ::fstat(file.get(), &status) == 0 ? 0 : -errno);
        const size_t size = status.st_size;
        // Filled with pages at once, which is faster than a fault for each.
        void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        checked(memory != MAP_FAILED ? 0 : -errno);
        bytes_ = {static_cast<char*>(memory), [size](char* start) { ::munmap(start, size); }};
        for (size_t done = 0; done < size;) {
            const ssize_t got = ::read(file.get(), bytes_.get() + done, size - done);
            done += checked(got > 0 ? static_cast<int>(got) : got == 0 ? -EIO : -errno);
        }
        const auto& header = *reinterpret_cast<const btf_header*>(bytes_.get());
        names_ = bytes_.get() + header.hdr_len + header.str_off;
        const uint32_t start = header.hdr_len + header.type_off;
        offsets_.reserve(header.type_len / sizeof(btf_type));
        // A later kind of type has a size that is not known here, so those before it must do.
        for (uint32_t at = start; at < start + header.type_len && is_known(type_at(at));
             at += sizeof(btf_type) + tail_bytes(type_at(at))) {
            offsets_.push_back(at);
        }
    }

    uint32_t last_id() const { return offsets_.size(); }
    const btf_type& type(uint32_t id) const {
        checked(id != 0 && id <= last_id() ? 0 : -EOPNOTSUPP);
        return type_at(offsets_[id - 1]);
    }
    const char* name(uint32_t offset) const { return names_ + offset; }

private:
    static bool is_known(const btf_type& type) { return btf_kind(&type) <= BTF_KIND_ENUM64; }
    const btf_type& type_at(uint32_t offset) const {
        return *reinterpret_cast<const btf_type*>(bytes_.get() + offset);
    }

    std::shared_ptr<char> bytes_;
    const char* names_ = nullptr;
    std::vector<uint32_t> offsets_;
};

// Copies of types with the same layout. Qualifiers, enumerators and what pointers lead to have no
// bearing on that.
class Selection {
public:
    explicit Selection(const KernelTypes& all) : all_(all), chosen_(btf__new_empty(), btf__free) {
        checked(chosen_ ? 0 : -errno);
    }

    // Returns the id of the copy.
    int add(uint32_t id) {
        const auto known = ids_.find(id);
        return known != ids_.end() ? known->second : ids_[id] = checked(copy(all_.type(id)));
    }

    std::string_view bytes() const {
        uint32_t size = 0;
        const void* data = btf__raw_data(chosen_.get(), &size);
        checked(data ? 0 : -errno);
        return {static_cast<const char*>(data), size};
    }

private:
    int copy(const btf_type& type) {
        btf* to = chosen_.get();
        const char* name = all_.name(type.name_off);
        switch (btf_kind(&type)) {
            case BTF_KIND_INT:
                return btf__add_int(to, name, type.size, btf_int_encoding(&type));
            case BTF_KIND_FLOAT:
                return btf__add_float(to, name, type.size);
            case BTF_KIND_PTR:
                return btf__add_ptr(to, 0);
            case BTF_KIND_ENUM:
            case BTF_KIND_ENUM64:
                return btf__add_enum(to, name, type.size);
            case BTF_KIND_ARRAY: {
                const struct btf_array& array = *btf_array(&type);
                return btf__add_array(to, add(array.index_type), add(array.type), array.nelems);
            }
            case BTF_KIND_STRUCT:
            case BTF_KIND_UNION:
                return copy_struct(type, name);
            default:
                return add(type.type);
        }
    }

    int copy_struct(const btf_type& type, const char* name) {
        const std::span members(btf_members(&type), btf_vlen(&type));
        // First, as nothing may come between a struct and its fields.
        for (const btf_member& member : members) {
            add(member.type);
        }
        btf* to = chosen_.get();
        const int id =
            checked((btf_is_union(&type) ? btf__add_union : btf__add_struct)(to, name, type.size));
        for (uint32_t index = 0; index < members.size(); ++index) {
            checked(btf__add_field(to, all_.name(members[index].name_off), add(members[index].type),
                                   btf_member_bit_offset(&type, index),
                                   btf_member_bitfield_size(&type, index)));
        }
        return id;
    }

    const KernelTypes& all_;
    std::unique_ptr<btf, void (*)(btf*)> chosen_;
    std::map<uint32_t, int> ids_;
};

}  // namespace

KernelStructs::KernelStructs()
    : file_(::memfd_create("kernel structs", MFD_CLOEXEC)),
      path_("/proc/self/fd/" + std::to_string(checked(file_ ? file_.get() : -errno))) {}

void KernelStructs::choose(const btf& own) const {
    std::unordered_set<std::string_view> names;
    for (uint32_t id = 1; id < btf__type_cnt(&own); ++id) {
        if (const btf_type* type = btf__type_by_id(&own, id);
            btf_is_struct(type) && type->name_off != 0) {
            names.insert(btf__name_by_offset(&own, type->name_off));
        }
    }
    const KernelTypes all;
    Selection selection(all);
    for (uint32_t id = 1; id <= all.last_id(); ++id) {
        if (const btf_type& type = all.type(id);
            btf_is_struct(&type) && names.contains(all.name(type.name_off))) {
            selection.add(id);
        }
    }
    const std::string_view bytes = selection.bytes();
    // A limit on the size of files holds for this one too. The whole will do, at its price.
    if (::write(file_.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
        const ecap::UniqueFd whole = open_file(kAllTypes, O_RDONLY);
        checked(whole && ::dup3(whole.get(), file_.get(), O_CLOEXEC) >= 0 ? 0 : -errno);
    }
}

}  // namespace erecord
