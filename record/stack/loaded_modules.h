#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "record/model/frame.h"
#include "record/process/host.h"

namespace erecord {

// The builds of the kernel's modules. The kernel tells of no load or unload, so it is asked again.
class LoadedModules {
public:
    explicit LoadedModules(Host& host) : host_(host) {}

    // The build that has this name now. It lasts as long as this object.
    const CodeModule& current(const std::string& name);
    // Whether a result of `current` has stayed loaded from `time_ns` until now.
    bool has_stayed(const CodeModule& build, uint64_t time_ns);

private:
    struct Named {
        std::string name;
        std::map<std::string, CodeModule> by_build_id;
        const CodeModule* current = nullptr;
        uint64_t asked_ns = 0;
        // When `current` was first seen in another's place.
        uint64_t since_ns = 0;
    };

    void update(const std::string& path, Named& named);

    Host& host_;
    std::map<std::string, Named> by_path_;
};

}  // namespace erecord
