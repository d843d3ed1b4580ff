#include "record/stack/loaded_modules.h"

namespace erecord {
namespace {

// Unloading one module and loading another takes longer. So a batch of samples asks about once.
constexpr uint64_t kAnswerLifeNs = 1'000'000;

}  // namespace

void LoadedModules::update(const std::string& path, Named& named) {
    const uint64_t now_ns = host_.now_ns();
    if (named.current && now_ns - named.asked_ns < kAnswerLifeNs) {
        return;
    }
    named.asked_ns = now_ns;
    const std::string build_id = host_.kernel_module_build_id(named.name);
    const ecap::Module module{ecap::ModuleKind::kKernelModule, path, {build_id}};
    const CodeModule* build = &named.by_build_id.try_emplace(build_id, module).first->second;
    if (named.current && named.current != build) {
        named.since_ns = now_ns;
    }
    named.current = build;
}

const CodeModule& LoadedModules::current(const std::string& name) {
    auto& [path, named] = *by_path_.try_emplace("[" + name + "]").first;
    named.name = name;
    update(path, named);
    return *named.current;
}

bool LoadedModules::has_stayed(const CodeModule& build, uint64_t time_ns) {
    if (build.description().identity.empty()) {
        return true;
    }
    auto& [path, named] = *by_path_.find(build.description().path);
    update(path, named);
    return named.current == &build && time_ns >= named.since_ns;
}

}  // namespace erecord
