#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "tests/support/synthetic_capture.h"

namespace test {

// Adds samples at an address in the JIT code of a process, as the recorder would.
inline void add_jit_samples(SyntheticCapture& capture, const SyntheticCapture::Task& task,
                            uint64_t address, uint32_t count, const std::string& name = {},
                            uint32_t caller_node = 0) {
    const std::string path = task.serial == 1 ? fmt::format("[jit:{}]", task.pid)
                                              : fmt::format("[jit:{}.{}]", task.pid, task.serial);
    const uint32_t module = capture.as(task).module({ecap::ModuleKind::kAnonymous, path});
    const uint32_t frame =
        name.empty() ? capture.frame(module, address) : capture.frame(module, address, {{name}});
    capture.sample(capture.node(caller_node, frame), 0, count);
}

}  // namespace test
