#include <fmt/format.h>

#include "tests/symbols/fixture.h"
#include "tests/symbols/jit_capture.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const SyntheticCapture::Task kContained{.pid = 7, .container_id = "0123456789abcdef0123"};

class Hints : public SymbolsTest {
protected:
    // Reports and `pack` give the same.
    std::string hint_for(const SyntheticCapture& capture) const {
        sandbox_.write("profile.ecap", capture.bytes());
        std::string hint = must("ereport 2>&1 | grep hint:");
        EXPECT_EQ(must("ereport pack 2>&1 >/dev/null | grep hint:"), hint);
        return hint;
    }

    std::string hint_for(const ecap::Module& module, const SyntheticCapture::Task& task = {},
                         uint64_t address = 0x10) const {
        SyntheticCapture capture;
        capture.origin.set_kernel_release("6.1.0-9");
        capture.as(task).sample(capture.node(0, capture.frame(capture.module(module), address)));
        return hint_for(capture);
    }

    static ecap::Module file_at(const std::string& path) {
        return {.path = path, .identity = {.build_id = "\x12\x34"}};
    }

    std::string hint_for_jit(const std::string& program, const std::string& caller,
                             const SyntheticCapture::Task& task = {.pid = 7}) const {
        SyntheticCapture capture;
        capture.program = file_at(program);
        const uint32_t frame = capture.frame(capture.module(file_at(caller)), 0x10, {{"call"}});
        add_jit_samples(capture, task, 0x1000, 1, "", capture.node(0, frame));
        return hint_for(capture);
    }
};

TEST_F(Hints, FitTheJitAtHand) {
    EXPECT_THAT(hint_for_jit("/opt/node", "/opt/node"),
                AllOf(HasSubstr("node --perf-basic-prof"), HasSubstr("/tmp/perf-7.map")));
    EXPECT_THAT(hint_for_jit("/opt/shop", "/opt/jdk/libjvm.so"),
                AllOf(HasSubstr("jcmd 7 Compiler.perfmap"), Not(HasSubstr("node"))));
    EXPECT_THAT(hint_for_jit("/opt/php-fpm8.2", "/opt/other.so"), HasSubstr("opcache.jit_debug"));
    EXPECT_THAT(hint_for_jit("/opt/ruby3.3", "/opt/libruby-3.3.so.3.3"), HasSubstr("--yjit-perf"));
    EXPECT_THAT(hint_for_jit("/opt/nginx", "/opt/libpcre2-8.so.0"),
                AllOf(HasSubstr("regular expressions"), Not(HasSubstr("perf-7.map"))));
    EXPECT_THAT(hint_for_jit("/opt/nodes", "/opt/nodes"),
                AllOf(HasSubstr("app made this code"), Not(HasSubstr("--perf-basic-prof"))));
    EXPECT_THAT(hint_for_jit("/opt/node", "/opt/node", kContained),
                HasSubstr("its container's /tmp too, renamed perf-7.map"));
}

TEST_F(Hints, KnowAJitWithoutCallersByTheFilesOfItsProcess) {
    SyntheticCapture capture;
    const auto sample_in = [&](uint32_t pid, const std::string& library) {
        const uint32_t frame = capture.frame(capture.module(file_at(library)), 0x10, {{"work"}});
        capture.as({.pid = pid}).sample(capture.node(0, frame));
    };
    sample_in(7, "/opt/libcoreclr.so");
    sample_in(8, "/opt/libjvm.so");
    add_jit_samples(capture, {.pid = 7}, 0x1000, 1);
    EXPECT_THAT(hint_for(capture), HasSubstr("DOTNET_PerfMapEnabled=1"));
}

TEST_F(Hints, FitWhereAFileCameFrom) {
    EXPECT_THAT(hint_for(file_at("/usr/lib/x86_64-linux-gnu/libgone.so.1")),
                AllOf(HasSubstr("-dbgsym"), HasSubstr("libgone.so.1 (build-id 1234)"),
                      HasSubstr("DEBUGINFOD_URLS"), Not(HasSubstr("-g,"))));
    EXPECT_THAT(hint_for(file_at("/usr/lib64/libgone.so.1")), HasSubstr("-debuginfo package"));
    EXPECT_THAT(hint_for(file_at("/srv/env/site-packages/gone.so")), HasSubstr("publisher"));
    EXPECT_THAT(hint_for(file_at("/usr/src/app/gone")),
                AllOf(HasSubstr("a copy of gone"), Not(HasSubstr("package"))));
    EXPECT_THAT(hint_for(file_at("/app/gone"), kContained),
                HasSubstr("the image of container 0123456789ab with -s"));

    must("gcc -g -O2 $P/chain.c -o app");
    const Sampled own = sample("app", "mark_inner");
    must("strip -g app");
    EXPECT_THAT(resolve(own).fix, HasSubstr("for lines and inline frames"));
    must("strip app");
    EXPECT_THAT(hint_for(own.module, kContained, own.offset),
                AllOf(HasSubstr("the unstripped app"), Not(HasSubstr("image"))));
}

TEST_F(Hints, NameTheKernelsPackage) {
    const std::string package = "the debug package of kernel 6.1.0-9";
    EXPECT_THAT(hint_for({.kind = ecap::ModuleKind::kVdso, .path = "[vdso]"}),
                AllOf(HasSubstr("vDSO"), HasSubstr(package)));
    ecap::Module kernel = file_at("[kernel]");
    kernel.kind = ecap::ModuleKind::kKernel;
    EXPECT_THAT(hint_for(kernel), AllOf(HasSubstr(package), HasSubstr("kptr_restrict")));
}

}  // namespace
}  // namespace test
