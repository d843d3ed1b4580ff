#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "format/go_table.h"
#include "report/symbols/elf_file.h"
#include "tests/symbols/fixture.h"

namespace test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Debian's, and those that scripts/fetch-go-toolchains.sh has brought.
std::vector<std::string> go_roots() {
    std::vector<std::string> roots{"/usr/lib/go"};
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    const fs::path folder = cache ? fs::path(cache) : fs::path(home ? home : "") / ".cache";
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder / "erecord-dev/go", absent)) {
        if (fs::exists(entry.path() / "go/bin/go")) {
            roots.push_back(entry.path() / "go");
        }
    }
    return roots;
}

std::string as_go_prints(const ereport::AddressNames& names) {
    std::string text;
    for (const ereport::SourceFrame& frame : names.frames) {
        text += fmt::format(" {} {}:{};", frame.function, frame.file, frame.line);
    }
    return text;
}

// Keeps Go's build cache from one test to the next.
std::string go_build(const std::string& root) {
    return fmt::format("GOROOT={0} GOCACHE=$BUILD/go-cache GOFLAGS= CC=gcc {0}/bin/go build ",
                       root);
}

class GoToolchains : public SymbolsTest, public ::testing::WithParamInterface<std::string> {
protected:
    // The program runs stripped, and prints what its own runtime makes of its stack.
    void expect_the_runtimes_frames(const std::string& settings, const std::string& arguments) {
        std::istringstream lines(must("cp $P/*.go . && " + settings + " " + go_build(GetParam()) +
                                      "-o app " + arguments + " >&2 && ./app"));
        ASSERT_EQ(must("nm app 2>&1 | grep -c main.checkout || true"), "0\n");
        const ecap::Module module = module_of("app");
        std::string all;
        uint64_t offset = 0;
        for (std::string expected; lines >> std::hex >> offset && std::getline(lines, expected);) {
            const ereport::ModuleNames names = resolve({module, offset});
            EXPECT_EQ(as_go_prints(names.addresses[0]), expected);
            EXPECT_EQ(names.source, ereport::SymbolSource::kGo);
            EXPECT_EQ(show(names.warnings), "");
            all += expected;
        }
        EXPECT_THAT(all, HasSubstr(" main.cold "));
        EXPECT_THAT(all, HasSubstr(" runtime.goexit "));
    }

    // Every 61st byte of code, as `ereport symbolize` shows it. Frames of C code are left out.
    std::string go_frames_in(const std::string& file) const {
        std::string addresses;
        const ecap::LoadSegment code = module_of(file).segments.at(0);
        for (uint64_t at = 0; at < code.size; at += 61) {
            addresses += fmt::format("{:x}\n", raw(code.address) + at);
        }
        sandbox_.write("addresses", addresses);
        return must("ereport symbolize --json -e " + file +
                    R"( <addresses | grep -e '\.go"' -e '\.s"')");
    }
};

TEST_P(GoToolchains, NameAStrippedProgramAsItsRuntimeDoes) {
    expect_the_runtimes_frames("CGO_ENABLED=0", "-ldflags='-s -w' frames.go");
}

TEST_P(GoToolchains, NameAStripped32BitProgramAsItsRuntimeDoes) {
    expect_the_runtimes_frames("CGO_ENABLED=0 GOARCH=386", "-ldflags='-s -w' frames.go");
}

TEST_P(GoToolchains, NameAStrippedPieWithCAsItsRuntimeDoes) {
    // lld leaves the table's pointers to relocations.
    for (const std::string linker : {"bfd", "lld"}) {
        expect_the_runtimes_frames(
            "CGO_ENABLED=1",
            "-buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=" + linker +
                "' frames.go with_c.go");
    }
}

TEST_P(GoToolchains, GiveTheSameFramesStrippedOrNot) {
    must("cp $P/*.go . && CGO_ENABLED=0 " + go_build(GetParam()) + R"(-o full frames.go
          llvm-strip-19 full -o stripped && llvm-strip-19 --strip-sections full -o bare)");
    const std::string expected = go_frames_in("full");
    EXPECT_GT(std::ranges::count(expected, '\n'), 5000);
    EXPECT_THAT(expected, HasSubstr("}, {"));
    must("rm full");
    EXPECT_TRUE(go_frames_in("stripped") == expected);
    EXPECT_TRUE(go_frames_in("bare") == expected);
}

INSTANTIATE_TEST_SUITE_P(, GoToolchains, ::testing::ValuesIn(go_roots()), [](const auto& root) {
    std::string name = fs::path(root.param).parent_path().filename();
    std::ranges::replace(name, '.', '_');
    return root.index == 0 ? "Debian" : "Go" + name;
});

class Go : public SymbolsTest {
protected:
    void build(const std::string& arguments) const {
        must("cp $P/*.go . && " + go_build("/usr/lib/go") + arguments);
    }
};

TEST_F(Go, NamesEveryLocationAsGosOwnProfilerDoes) {
    build("-o app -ldflags='-s -w' profiled.go");
    // Go's profiler leaves out the wrappers that its compiler generates. It also keeps one file for
    // each function, the first that it meets, though an instruction may be from another.
    const std::string count = must(R"(
        ./app >cpu.pb.gz
        go tool pprof -raw -symbolize=none cpu.pb.gz | sed -n '/^Locations/,/^Mappings/p' |
            awk '$2 ~ /^0x/ { if ($3 != "M=1") next; print $2; print $4, $5 } $3 ~ /^s=/ { print $1, $2 }' |
            grep -v '<autogenerated>' >theirs
        grep ^0x theirs | ereport symbolize -e app |
            sed -E 's/^(0x[0-9a-f]+) /\1\n/; s/^  inlined into //; s/ at / /' |
            grep -v '<autogenerated>' |
            awk -F '[ :]' 'NF == 3 { if (!($1 in file)) file[$1] = $2; $0 = $1 " " file[$1] ":" $3 } 1' >ours
        diff theirs ours >&2
        grep -c ^0x ours)");
    EXPECT_GT(std::stoi(count), 40);
}

TEST_F(Go, NamesCPartsFromDwarfOrTheSymbolTable) {
    build("-o app frames.go with_c.go");
    EXPECT_EQ(frames_at(sample("app", "c_part", 1)), "c_part with_c.go:3");
    must("strip --strip-debug app");
    EXPECT_EQ(frames_at(sample("app", "c_part", 1)), "c_part");
    EXPECT_THAT(frames_at(sample("app", "main.checkout")),
                ::testing::StartsWith("main.checkout frames.go"));
}

TEST_F(Go, SaysWhenItsTableCannotBeRead) {
    build("-o whole -ldflags=-w frames.go");
    const auto with_spoiled = [&](const std::string& symbol) {
        must("cp whole app");
        const uint64_t address = address_of("app", symbol);
        const auto file = ereport::ElfFile::open(sandbox_.path("app"));
        must(fmt::format("dd if=/dev/zero of=app bs=1 count=8 conv=notrunc status=none seek={}",
                         file->view().loaded_at(address).data() - file->view().file().data()));
        const ecap::Module module = module_of("app");
        ereport::ModuleRequest request{&module};
        const ecap::LoadSegment code = module.segments.at(0);
        for (uint64_t at = 0; at < code.size; at += 61) {
            request.addresses.push_back(raw(code.offset) + at);
        }
        return show(ereport::symbolize({&request, 1}, {}).at(0).warnings);
    };
    EXPECT_EQ(with_spoiled("main.checkout"), "");
    EXPECT_THAT(with_spoiled("runtime.pclntab"), HasSubstr("Go function table"));
    EXPECT_THAT(with_spoiled("runtime.firstmoduledata"), HasSubstr("inlining data"));
}

TEST_F(Go, IsFoundAgainByItsGoBuildIdAlone) {
    build("-o app frames.go");
    const Sampled sampled = sample("app", "main.checkout");
    ASSERT_EQ(sampled.module.identity.build_id, "");
    must("mkdir tree && mv app tree/artifact");
    build("-o app -gcflags=-N frames.go");
    EXPECT_EQ(resolve(sampled).source, ereport::SymbolSource::kMismatch);
    EXPECT_THAT(frames_at(sampled, {"tree"}), ::testing::StartsWith("main.checkout frames.go"));
    must("ereport symbols add tree");
    EXPECT_EQ(resolve(sampled).source, ereport::SymbolSource::kGo);
}

TEST_F(Go, DoesNotTrustAnIdThatABuildSystemGivesEveryBinary) {
    build("-o one -ldflags=-buildid=redacted frames.go");
    build("-o two -ldflags=-buildid=redacted -gcflags=-N frames.go");
    const Sampled sampled = sample("one", "main.checkout");
    must("mv one kept");
    EXPECT_EQ(frames_at(sampled, {"two"}), "");
    EXPECT_THAT(frames_at(sampled, {"kept"}), ::testing::StartsWith("main.checkout"));
}

// These need no old toolchain. They also show that the fuzzer's seeds reach all of the parser.
TEST_F(Go, ReadsEveryTableFormat) {
    must("source $SRC/tests/fuzz/seeds/go_table.sh");
    for (const std::string file : {"named-2", "named-16", "named-18", "named-20", "merged-2",
                                   "merged-16", "merged-18", "merged-20"}) {
        const ecap::Module module = module_of(file);
        const uint64_t start = raw(module.segments.at(0).address);
        EXPECT_EQ(frames_at(sample(module, start + 9)),
                  "main.inner main.go:3; main.outer main.go:10")
            << file;

        const auto elf = ereport::ElfFile::open(sandbox_.path(file));
        const auto table = ecap::GoTable::open(elf->elf());
        const ecap::GoFrameLayout layout =
            table->frame_layout(ecap::ElfAddress{start + 9}).value_or(ecap::GoFrameLayout{});
        EXPECT_EQ(layout.stack_bytes, 16) << file;
        EXPECT_EQ(raw(layout.start), start + 4);
        EXPECT_EQ(raw(layout.end), start + 16);
        EXPECT_FALSE(table->frame_layout(ecap::ElfAddress{start + 16}));
    }
}

}  // namespace
}  // namespace test
