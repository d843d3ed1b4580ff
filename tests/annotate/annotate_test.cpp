#include "tests/annotate/annotate_test.h"

#include <elf.h>

#include "report/symbols/elf_file.h"

namespace test {

ecap::Module module_of(const std::string& path) {
    const auto file = ereport::ElfFile::open(path);
    ecap::Module module{.path = path, .identity = file->identity()};
    for (const ecap::ElfSegment& segment : file->view().segments()) {
        if (segment.type == PT_LOAD) {
            module.segments.push_back({ecap::FileOffset{segment.offset},
                                       ecap::ElfAddress{segment.address}, segment.file_size});
        }
    }
    return module;
}

void Annotate::SetUp() {
    for (const char* program : {"clang", "ld.lld", "llvm-objdump-19", "jq"}) {
        REQUIRE(has_program(program), program);
    }
    must(R"(mkdir src && cp "$SRC"/tests/annotate/programs/{hot.c,mix.h} src
            touch -d '1 hour ago' src/*)");
}

uint64_t Annotate::offset_of(const std::string& function, const std::string& instruction) const {
    const std::string line = must("sed -n '/<" + function + ">:$/,/^$/p' listing | grep -Pzo '" +
                                  instruction + "' | tr '\\0' '\\n' | grep -E '^ +[0-9a-f]+:'");
    const uint64_t address = std::stoull(line, nullptr, 16);
    for (const ecap::LoadSegment& segment : module_.segments) {
        if (address - raw(segment.address) < segment.size) {
            return address - raw(segment.address) + raw(segment.offset);
        }
    }
    throw std::runtime_error("not loaded: " + line);
}

void Annotate::prepare(const std::string& compiler) {
    must(compiler + " -O2 -g -Wl,--build-id $PWD/src/hot.c -o hot");
    must("llvm-objdump-19 -dl --no-show-raw-insn hot > listing");
    module_ = module_of(path("hot"));
    SyntheticCapture capture;
    capture.origin.set_start_unix_ns(std::stoull(must("date +%s%N")));
    const uint32_t module = capture.module(module_);
    const auto node = [&](uint32_t parent, uint64_t offset) {
        return capture.node(parent, capture.frame(module, offset));
    };
    const auto call = [&](const std::string& function, const std::string& operand) {
        return offset_of(function, R"(.*\t(callq|bl|blr)\t)" + operand) + 1;
    };
    const uint32_t root = node(0, call("main", ".*<work>"));
    const uint64_t helper = offset_of("helper", R"(hot.c:12\b.*\n.*)");
    capture.sample(node(root, offset_of("work", R"(mix.h:4\b.*\n.*)")), 0, 50);
    capture.sample(node(root, offset_of("work", R"(hot.c:25\b.*\n.*)")), 0, 10);
    capture.sample(node(node(root, call("work", ".*<helper>")), helper), 0, 30);
    capture.sample(node(node(root, call("work", "[*x].*")), helper), 0, 10);
    write("profile.ecap", capture.bytes());
}

std::string Annotate::json(const std::string& arguments, const std::string& filter) const {
    return must("ereport annotate " + arguments + " --json | jq -c '" + filter + "'");
}

std::string Annotate::words(const std::string& script) const {
    return must(script + R"( | sed -E "s|$PWD/||; s/ +/ /g; s/^ //")");
}

}  // namespace test
