#pragma once

#include <filesystem>

#include "tests/stages/fake_host.h"
#include "tests/stages/tape.h"

namespace erecord {

// What a source yielded of one running process, and what its host answered.
struct Case {
    uint16_t elf_machine = 0;
    uint32_t pid = 0;
    uint64_t start_ns = 0;
    // Its files are copies in the case's folder.
    FakeHost host;
    Tape tape{host.time_ns};

    void save(const std::filesystem::path& folder);
    void load(const std::filesystem::path& folder);
};

}  // namespace erecord
