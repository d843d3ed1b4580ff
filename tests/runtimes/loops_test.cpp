#include <fmt/format.h>
#include <gmock/gmock.h>

#include "record/process/elf_image.h"
#include "record/stack/registry.h"
#include "record/stack/runtime/python/python_build.h"
#include "tests/runtimes/support.h"

namespace test {
namespace {

// Compares the parts of the loop that are found in a stripped copy with the symbols of the
// original.
void expect_parts_found(const Sandbox& sandbox, const std::string& file, const std::string& loop) {
    sandbox.must("strip -o stripped " + file);
    const auto image = erecord::ElfImage::hold(sandbox.read("stripped"));
    const ecap::ElfView view(image->elf());
    const auto found = std::dynamic_pointer_cast<const erecord::PythonBuild>(
        erecord::make_python_runtime()
            ->recognise({image->elf(), view, erecord::native_arch(), file})
            .build);
    ASSERT_TRUE(found);
    std::string starts;
    for (const erecord::AddressRange& part : found->loops.outer) {
        starts += fmt::format("{:016x}\n", part.start);
    }
    sandbox.write("starts", starts);
    EXPECT_EQ(sandbox.must("sort starts"), sandbox.must("nm " + file + " | grep -E ' " + loop +
                                                        R"((\.|$)' | cut -c1-16 | sort)"));
}

TEST(InterpreterLoop, HasItsColdPartAndNotWhatItLeavesFor) {
    const Sandbox sandbox;
    sandbox.must("gcc -O2 -shared -fPIC -o loop.so " + kPrograms +
                 "split_loop.c; nm loop.so | grep Default.cold");
    expect_parts_found(sandbox, "loop.so", "_PyEval_EvalFrameDefault");
}

}  // namespace
}  // namespace test
