#include <fmt/format.h>

#include "format/base/limits.h"
#include "format/capture/framing.h"
#include "tests/report/report_test.h"

namespace test {
namespace {

namespace limits = ecap::limits;
using ::testing::HasSubstr;

class Hostile : public ReportTest {
protected:
    static std::string capped(const std::string& command) {
        return "ulimit -v 1048576; timeout 60 ereport " + command;
    }

    // A file of one frame, which holds one chunk: `field` over and over.
    void save_chunk_of(const std::string& field, size_t times) const {
        std::string plain = "\x0a";
        size_t size = field.size() * times;
        for (; size >= 0x80; size >>= 7) {
            plain += static_cast<char>(size | 0x80);
        }
        plain += static_cast<char>(size);
        std::string body = field;
        while (body.size() < field.size() * times) {
            body += body;
        }
        write("plain", plain + body.substr(0, field.size() * times));
        write("profile.ecap", ecap::file_header());
        must("zstd -qc plain >> profile.ecap");
    }

    // One stack of the greatest depth, all of one frame with these names.
    static SyntheticCapture deepest(const std::vector<SyntheticCapture::Name>& names,
                                    bool sample_each) {
        SyntheticCapture capture;
        const uint32_t frame = capture.frame(capture.module(capture.program), 1, names);
        for (uint32_t stack = 0; stack < limits::kStackDepth;) {
            stack = capture.node(stack, frame);
            if (sample_each || stack == limits::kStackDepth) {
                capture.sample(stack);
            }
        }
        return capture;
    }
};

TEST_F(Hostile, AChunkThatUnpacksToGigabytesIsRefused) {
    write("profile.ecap", ecap::file_header());
    must("head -c 1200M /dev/zero | zstd -q -1 >> profile.ecap");
    EXPECT_TRUE(fails(capped("top"), 1, "larger than the limit of 32.0 MiB"));
}

TEST_F(Hostile, MillionsOfEmptyMessagesAreRefusedBeforeParsing) {
    // Modules, processes, mappings and warnings.
    for (const std::string tag : {"\x4a", "\x52", "\x7a", "\xaa\x01"}) {
        save_chunk_of(tag + '\0', 10'000'000);
        EXPECT_TRUE(fails(capped("top"), 1, "rows would take more than the limit"));
    }
}

TEST_F(Hostile, AHugeColumnIsRefusedBeforeParsing) {
    save_chunk_of("\x72\x66\x12\x64" + std::string(100, '\0'), 300'000);
    EXPECT_TRUE(fails(capped("top"), 1, "rows would take more than the limit"));
}

TEST_F(Hostile, ManyLargeChunksAreRefused) {
    SyntheticCapture capture;
    for (int second = 0; second < 12; ++second) {
        capture.chunk().mutable_samples()->mutable_count()->Resize(1'000'000, 1);
        capture.next_second();
    }
    save(capture);
    EXPECT_TRUE(fails(capped("top"), 1, "unpack to more than the limit"));
}

TEST_F(Hostile, GzipOfGzipOfNothingIsRefused) {
    write("header", ecap::file_header());
    must(
        "head -c 16M /dev/zero | gzip -1 > zeros.gz\n"
        "{ gzip < header; for i in {1..200}; do cat zeros.gz; done; } | gzip > profile.ecap");
    EXPECT_TRUE(fails(capped("top"), 1, "unpack to more than the limit"));
}

TEST_F(Hostile, InlineChainsDoNotMultiplyADeepStack) {
    save(deepest({limits::kInlineDepth, {"f"}}, false));
    EXPECT_TRUE(fails(capped("top"), 1, "unfold to more than the limit"));
}

TEST_F(Hostile, DeepStacksAreSummedButNotSpelledOut) {
    save(deepest({{"recurse"}}, true));
    EXPECT_THAT(words(capped("top")), HasSubstr("100.0% 100.0% 65536 recurse"));
    must(capped("html -o x.html"));
    for (const std::string command : {"folded", "pprof", "sqlite"}) {
        EXPECT_TRUE(fails(capped(command), 1, "would spell out to more than the limit")) << command;
    }
}

TEST_F(Hostile, LongNamesDoNotMultiplyADeepStack) {
    save(deepest({{std::string(limits::kNameBytes, 'x')}}, false));
    EXPECT_TRUE(fails(capped("folded"), 1, "would spell out to more than the limit"));
}

TEST_F(Hostile, ALongNameIsNotCopiedForEachOfManyAddresses) {
    const std::string name(limits::kNameBytes, 'x');
    SyntheticCapture unnamed;
    SyntheticCapture named;
    const uint32_t long_module = unnamed.module({.path = name});
    const uint32_t program = named.module(named.program);
    for (uint32_t address = 1; address <= 20'000; ++address) {
        unnamed.sample(unnamed.node(0, unnamed.frame(long_module, address)));
        named.sample(named.node(0, named.frame(program, address, {{name, "a.c", address}})));
    }
    save(unnamed);
    EXPECT_EQ(must(capped("folded | wc -l")), "20000\n");
    save(named);
    for (const std::string command : {"top --by line", "sqlite -o x.db"}) {
        EXPECT_TRUE(fails(capped(command), 1, "unfold to more than the limit")) << command;
    }
}

TEST_F(Hostile, TheDeepestStackComesOutWhole) {
    save(deepest({{"f"}}, false));
    EXPECT_EQ(must(capped("folded | tr -cd f | wc -c")), "65536\n");
    EXPECT_EQ(must(capped("sqlite -o x.db; sqlite3 x.db 'SELECT max(depth) FROM stack_frames'")),
              "65535\n");
}

TEST_F(Hostile, CpuTimeCannotOverflow) {
    SyntheticCapture capture;
    capture.origin.set_period_ns(uint64_t{1} << 40);
    save(capture.add("a", 1 << 30));
    EXPECT_TRUE(fails("ereport", 1, "time is past the limit"));
}

TEST_F(Hostile, APathInACaptureIsNeverWaitedForOrWritten) {
    must("mkfifo fifo; ln -s fifo link");
    SyntheticCapture capture;
    for (const std::string& path : std::initializer_list<std::string>{
             path("fifo"), path("link"), path(), "fifo", "/dev/zero", path("new/../../created")}) {
        capture.program = {.path = path,
                           .identity = {"../../" + std::to_string(path.size()) + path}};
        capture.add("0x10");
    }
    save(capture);
    const std::string before = must("find .");
    EXPECT_EQ(must(capped("info --json | jq -c '[.modules[].symbols] | unique'")),
              "[\"missing\"]\n");
    EXPECT_EQ(must("find ."), before);
}

TEST_F(Hostile, NamesStayTextInEveryOutput) {
    const std::string name("\033]0;x\a\n;'\"\xff\xe2\x80\xae\0é", 17);
    const std::string shown = R"(\x1b]0;x\x07\x0a;'"\xff\xe2\x80\xae\x00é)";
    SyntheticCapture capture;
    capture.origin.set_host_name(name);
    capture.origin.set_target(name);
    capture.origin.set_cpu_model(name);
    capture.program.path = name;
    capture.label(name, name)
        .lose(name, 1, name)
        .as({1, name, 2, name, 1, name, name})
        .chunk()
        .add_warnings(name);
    capture.chunk().mutable_health()->add_maps()->set_name(name);
    capture.sample(
        capture.node(0, capture.frame(capture.module(capture.program), 1, {{name, name, 1}})));
    capture.program = {.path = name + "2", .identity = {name, name}};
    save(capture.add("0x10"));

    must(
        R"(for command in top 'top --by line' 'top --by thread' 'top --by host' info 'info --json' \
                           folded check html 'diff profile.ecap profile.ecap'; do ereport $command; done > all 2>&1
            ereport sqlite -o x.db 2>> all; sqlite3 x.db .dump >> all
            ereport pprof --by thread -o x.pb.gz 2>> all; go tool pprof -raw x.pb.gz >> all
            iconv -f UTF-8 -t UTF-8 all > /dev/null)");
    EXPECT_EQ(read("all").find_first_of(std::string("\033\a\xae\0", 4)), std::string::npos);
    // An output that left the name out would pass that too.
    for (const std::string command :
         {"top", "top --by line", "top --by thread", "top --by host", "info", "folded", "check",
          "diff profile.ecap profile.ecap", "pprof | gzip -d"}) {
        EXPECT_THAT(must("ereport " + command), HasSubstr(R"(\x1b]0)")) << command;
    }
    EXPECT_EQ(info(".processes[0].comm"), shown);
    EXPECT_EQ(must("sqlite3 x.db 'SELECT DISTINCT comm FROM samples'"), shown + "\n");
    EXPECT_EQ(must("ereport folded | awk -F';' '{ print NF }'"), "2\n2\n");
}

}  // namespace
}  // namespace test
