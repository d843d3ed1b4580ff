#include "record/source/perf_data/recorded_kernel.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "format/base/text.h"
#include "format/perf_data/perf_cache.h"
#include "record/source/perf_data/same_machine.h"

namespace erecord {
namespace {

constexpr std::string_view kImageName = "[kernel.kallsyms]";
constexpr size_t kLongestName = 512;

// perf has the path of a module's file, or else its name in brackets.
std::string module_name_of(std::string_view path) {
    std::string name(path.starts_with('[') ? path.substr(1, path.find(']') - 1)
                                           : ecap::file_name_of(path));
    name.resize(std::min({name.find(".ko"), name.size(), kLongestName}));
    std::ranges::replace(name, '-', '_');
    return name;
}

bool is_regular_file(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

void RecordedKernel::on_map(const ecap::perf::Map& map, std::string build_id) {
    if (map.path.starts_with(kImageName)) {
        const auto listed = file_.build_ids.find(kImageName);
        landmark_ = map.path.substr(kImageName.size());
        landmark_address_ = map.file_offset;
        end_ = map.end;
        image_.build_id = listed != file_.build_ids.end() ? *listed->second.begin() : build_id;
    } else if (map.path.starts_with('/') || map.path.starts_with('[')) {
        modules_[map.end] = {module_name_of(map.path), std::move(build_id), map.start};
    }
}

void RecordedKernel::on_generated(uint64_t start, uint64_t bytes, std::string_view name) {
    generated_.erase(start + bytes);
    if (!name.empty()) {
        generated_[start + bytes] = {std::string(name.substr(0, kLongestName)),
                                     name.starts_with("bpf") ? "bpf" : "kernel", start, bytes};
    }
}

// For a file without build-ids. An unfinished one has no names either, but has the kernel's size.
bool RecordedKernel::is_same_boot(Kallsyms& running) const {
    return may_be_from_here(file_) &&
           (landmark_ != "_text" || here_.kernel_image().text_address == landmark_address_) &&
           running.address_of(landmark_) == landmark_address_ &&
           (!file_.kernel_release.empty() || running.address_of("_etext") == end_);
}

void RecordedKernel::find_names() {
    if (std::exchange(has_looked_, true) || landmark_address_ == 0) {
        return;
    }
    const std::string running_id = here_.kernel_image().build_id;
    Kallsyms running;
    is_running_ = !running_id.empty() &&
                  (image_.build_id.empty() ? is_same_boot(running) : image_.build_id == running_id);
    // That of `perf record --kcore`.
    const std::string own_copy = folder_.empty() ? "" : folder_ + "/kcore_dir/kallsyms";
    const std::string cached = ecap::perf::cached_path(image_.build_id, "kallsyms");
    if (is_regular_file(own_copy)) {
        names_.emplace(own_copy);
    } else if (is_running_) {
        names_ = std::move(running);
    } else if (is_regular_file(cached)) {
        names_.emplace(cached);
    }
    if (names_ && names_->address_of(landmark_) == 0) {
        names_.reset();
    }
    if (names_) {
        shift_ = names_->address_of(landmark_) - landmark_address_;
        lists_same_modules_ = shift_ == 0 && (is_running_ || is_regular_file(own_copy));
    }
    image_.text_address = landmark_ == "_text" ? landmark_address_
                          : names_ && names_->address_of("_text")
                              ? names_->address_of("_text") - shift_
                              : 0;
    // Without offsets from _text, a vmlinux must not be matched to its frames.
    image_.build_id = image_.text_address == 0 ? "" : is_running_ ? running_id : image_.build_id;
}

KernelImage RecordedKernel::image() {
    find_names();
    return image_;
}

bool RecordedKernel::is_running() {
    find_names();
    return is_running_;
}

std::optional<KernelSymbol> RecordedKernel::symbol_in(const Module& module, uint64_t end,
                                                      uint64_t address) {
    if (lists_same_modules_) {
        // It may have been loaded again since, or another build of it.
        const std::optional<KernelSymbol> first = names_->find(module.start);
        const std::string id_now = is_running_ ? here_.kernel_module_build_id(module.name) : "";
        if (first && first->module == module.name && first->start == module.start &&
            (module.build_id.empty() || id_now.empty() || module.build_id == id_now)) {
            return names_->find(address);
        }
    }
    return KernelSymbol{.module = module.name, .start = module.start, .size = end - module.start};
}

std::optional<KernelSymbol> RecordedKernel::symbol(uint64_t address) {
    find_names();
    if (const auto code = generated_.upper_bound(address);
        code != generated_.end() && code->second.start <= address) {
        return code->second;
    }
    if (const auto module = modules_.upper_bound(address);
        module != modules_.end() && module->second.start <= address) {
        return symbol_in(module->second, module->first, address);
    }
    if (!names_) {
        const uint64_t start = image_.text_address;
        return start != 0 && address >= start && address < end_
                   ? std::optional(KernelSymbol{.start = start, .size = end_ - start})
                   : std::nullopt;
    }
    std::optional<KernelSymbol> found = names_->find(address + shift_);
    if (!found || !found->module.empty()) {
        return std::nullopt;
    }
    found->start -= shift_;
    return found;
}

std::string RecordedKernel::module_build_id(const std::string& name) const {
    for (const auto& [end, module] : modules_) {
        if (module.name == name) {
            return module.build_id;
        }
    }
    return "";
}

}  // namespace erecord
