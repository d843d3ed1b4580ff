#pragma once

#include <elf.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include "format/elf/elf_view.h"
#include "record/process/elf_image.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/infer/file_analysis.h"
#include "record/stack/unwind/effect.h"

namespace test {

// A 64-bit ELF file of either CPU, with its largest segment of code.
struct OpenedFile {
    explicit OpenedFile(const std::string& path)
        : image(read(path)),
          view(image->elf()),
          arch(view.machine() == EM_AARCH64 ? erecord::arm64::kArm64 : erecord::x86::kX86_64) {
        text = std::ranges::max(erecord::infer::find_texts(view), {},
                                [](const auto& code) { return code.end() - code.start; });
    }

    static std::unique_ptr<erecord::ElfImage> read(const std::string& path) {
        std::ostringstream bytes;
        bytes << std::ifstream(path).rdbuf();
        auto image = erecord::ElfImage::hold(std::move(bytes).str());
        return image ? std::move(image) : throw std::runtime_error(path + " is no ELF file");
    }

    std::unique_ptr<erecord::ElfImage> image;
    ecap::ElfView view;
    const erecord::Arch& arch;
    erecord::MachineCode text;
};

}  // namespace test
