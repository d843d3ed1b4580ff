#include <fmt/format.h>

#include "format/capture/name_writer.h"
#include "format/capture/redactor.h"
#include "tests/symbols/made_capture.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr uint64_t kJitAddress = 0x7f12345678ab;

Sampled in_jit(uint64_t distance) {
    return {{ecap::ModuleKind::kAnonymous, "[anon]"}, kJitAddress + distance};
}

// A program whose debug file is in the store, a stripped library, and names of the capture's own.
class Pack : public SymbolsTest {
protected:
    void SetUp() override {
        SymbolsTest::SetUp();
        must(R"(mkdir secret-folder && cd secret-folder
                gcc -g -O2 $P/chain.c -o app && gcc -O2 -shared -fPIC $P/names.c -o lib.so)");
        const std::string app = "secret-folder/app";
        const std::string library = "secret-folder/lib.so";
        static_start_ = address_of(library, "hot_static");
        capture_.add(in_jit(0), 1, "first");
        capture_.add(sample(app, "mark_inner"), 2);
        capture_.start_chunk();
        capture_.add(in_jit(16), 4, "second");
        capture_.add(sample(app, "mark_before_abort"), 8);
        capture_.start_chunk();
        capture_.add(sample(library, "mark_static"), 16);
        capture_.add(in_jit(32), 32, "third /home/secret user/x.js:3");
        capture_.start_segment();
        capture_.add(sample(library, "hot_static", 1), 64);
        capture_.add(sample(app, "mark_inner"), 128);
        capture_.add(in_jit(48), 256);
        sandbox_.write("profile.ecap", capture_.bytes());
        must("ereport symbols add " + app + " && strip secret-folder/*");
    }

    void delete_all_symbols() const { must("rm -r secret-folder .data"); }
    std::string folded(const std::string& file) const {
        return must("ereport folded " + file + " | sort");
    }

    MadeCapture capture_;
    uint64_t static_start_ = 0;
};

TEST_F(Pack, GivesTheSamePprofWithEveryBinaryAndTheStoreDeleted) {
    must("ereport pprof -o before.gz && ereport pack -o packed.ecap");
    delete_all_symbols();
    must("ereport pprof packed.ecap -o after.gz && ereport pprof -o unpacked.gz");
    EXPECT_TRUE(sandbox_.read("before.gz") == sandbox_.read("after.gz"))
        << run("show() { go tool pprof -raw -symbolize=none $1; }; diff <(show before.gz) <(show "
               "after.gz)");
    EXPECT_FALSE(sandbox_.read("before.gz") == sandbox_.read("unpacked.gz"));
    EXPECT_EQ(folded("packed.ecap"),
              fmt::format("app;[anon]+{:#x} 256\napp;first 1\napp;gives_up 8\napp;lib.so+{:#x} 80\n"
                          "app;physical;outer;middle;inner 130\napp;second 4\n"
                          "app;third /home/secret user/x.js:3 32\n",
                          kJitAddress + 48, static_start_));
    EXPECT_THAT(must("ereport info --json packed.ecap"), HasSubstr("\"embedded\""));
    EXPECT_EQ(must("ereport check packed.ecap >&2 && stat -c %a packed.ecap"), "600\n");
}

TEST_F(Pack, CarriesOnlyWhatWasSampled) {
    const std::string text = must("ereport pack | zstd -dc | strings");
    EXPECT_THAT(text, HasSubstr("gives_up"));
    EXPECT_THAT(text, Not(HasSubstr("calls_static")));
    // The sandbox's own path may have the word in it.
    EXPECT_EQ(must("ereport pack | zstd -dc | strings | sed \"s|$PWD||g\"").find("main"),
              std::string::npos);
}

TEST_F(Pack, LosesNothingWhenRepeatedWithoutSymbols) {
    must("ereport pack -o once.ecap");
    delete_all_symbols();
    must("ereport pack - <once.ecap >twice.ecap");
    EXPECT_EQ(folded("twice.ecap"), folded("once.ecap"));
    EXPECT_THAT(folded("twice.ecap"), HasSubstr("app;physical;outer;middle;inner 130\n"));
}

TEST_F(Pack, KeepsAnInlineChainThatHasNoLineWhenRepeatedWithASymbolTable) {
    must(R"(clang -g -O2 -S $P/chain.c && sed -Ei 's/^(\s*\.loc\s+[0-9]+) 6 /\1 0 /' chain.s
            clang chain.s -o full)");
    MadeCapture capture;
    capture.add(sample("full", "mark_inner"), 1);
    sandbox_.write("profile.ecap", capture.bytes());
    ASSERT_THAT(frames_at(sample("full", "mark_inner")), HasSubstr("inner inner.h:0; middle"));
    must(
        "ereport pack -o once.ecap && strip -g full && ereport pack once.ecap -o twice.ecap && rm "
        "full");
    EXPECT_EQ(folded("twice.ecap"), "app;physical;outer;middle;inner 1\n");
}

TEST_F(Pack, PrefersDebugFilesToEmbeddedNames) {
    must("gcc -g -O2 $P/chain.c -o full");
    MadeCapture capture;
    capture.add(sample("full", "mark_inner"), 1, "embedded");
    // The name comes again later, as it may.
    capture.start_chunk();
    capture.chunk().mutable_names()->add_frame_delta(1);
    capture.chunk().mutable_names()->add_function(1);
    sandbox_.write("embedded.ecap", capture.bytes());
    EXPECT_EQ(folded("embedded.ecap"), "app;physical;outer;middle;inner 1\n");
    must("ereport pack embedded.ecap -o packed.ecap && rm full");
    EXPECT_EQ(folded("embedded.ecap"), "app;embedded 1\n");
    EXPECT_EQ(folded("packed.ecap"), "app;physical;outer;middle;inner 1\n");
}

TEST_F(Pack, KeepsTheAccountOfADamagedCapture) {
    for (const int lost_chunk : {0, 1, 2, 3}) {
        sandbox_.write("profile.ecap", capture_.bytes(lost_chunk));
        const Outcome packed = run("rm -f packed.ecap; ereport pack --strict -o packed.ecap");
        EXPECT_EQ(packed.status, 3) << packed;
        EXPECT_THAT(packed.err, HasSubstr("profile.ecap is damaged"));
        EXPECT_EQ(folded("packed.ecap"), folded("profile.ecap")) << lost_chunk;
        const std::string losses = " | grep -e lost -e 'no closing' -e missing";
        EXPECT_EQ(run("ereport check packed.ecap" + losses).out, run("ereport check" + losses).out);
        EXPECT_NE(run("ereport check packed.ecap" + losses).out, "");
        EXPECT_EQ(run("ereport check packed.ecap").status, 3);
    }
}

TEST_F(Pack, KeepsJoinedCapturesApart) {
    sandbox_.write("other.ecap", capture_.recorded_again().bytes());
    must("cat profile.ecap other.ecap | gzip | ereport pack - -o packed.ecap");
    must("cat profile.ecap profile.ecap | ereport pack - -o twice.ecap");
    delete_all_symbols();
    EXPECT_THAT(folded("twice.ecap"), HasSubstr("inner 130\n"));
    EXPECT_THAT(folded("packed.ecap"), HasSubstr("inner 260\n"));
    EXPECT_EQ(must("ereport check packed.ecap | grep -c ': ok'"), "2\n");
}

TEST_F(Pack, SaysWhichModuleItCouldNotName) {
    const Outcome outcome = run("ereport pack -o packed.ecap");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, ::testing::ContainsRegex("no symbols for [^ ]*/lib.so"));
    EXPECT_THAT(outcome.err, HasSubstr("names for 6 of 9 sampled addresses"));
}

TEST_F(Pack, LeavesEarlierFilesAloneOnFailure) {
    EXPECT_EQ(run("ereport pack -o ./profile.ecap").status, 2);
    EXPECT_EQ(run("echo old >out; echo '<html>' | ereport pack - -o out").status, 1);
    EXPECT_EQ(sandbox_.read("out"), "old\n");
    EXPECT_TRUE(sandbox_.read("profile.ecap") == capture_.bytes());
}

TEST_F(Pack, RedactsHostDirectoriesArgumentsAndLoadAddresses) {
    constexpr uint64_t kKernelAddress = 0xffffffffc0123456;
    capture_.add({{ecap::ModuleKind::kKernelModule, "[ext4]"}, kKernelAddress}, 512);
    capture_.add({{ecap::ModuleKind::kKernel, "[kernel]"}, kKernelAddress + 1}, 1024);
    ecap::pb::Chunk& chunk = capture_.chunk();
    chunk.mutable_origin()->set_host_name("secret-host");
    chunk.mutable_origin()->set_target("command /opt/secret/app");
    chunk.mutable_processes(0)->add_arguments("--password=secret");
    chunk.mutable_processes(0)->set_cgroup("/secret.slice");
    chunk.mutable_processes(0)->set_container_id("secret");
    chunk.add_warnings("cannot read /opt/secret/app");
    chunk.add_mappings()->set_start(kJitAddress);
    chunk.mutable_origin()->add_labels()->set_key("kept");
    // Field 99, of a later release, in every kind of message.
    for (google::protobuf::MessageLite* message : std::vector<google::protobuf::MessageLite*>{
             &chunk, chunk.mutable_origin(), chunk.mutable_origin()->mutable_labels(0),
             chunk.mutable_first_ids(), chunk.mutable_modules(0),
             chunk.mutable_modules(0)->mutable_segments(0), chunk.mutable_processes(0),
             chunk.mutable_threads(0), chunk.add_functions(), chunk.mutable_frames(),
             chunk.mutable_nodes(), chunk.mutable_names(), chunk.mutable_samples(),
             chunk.mutable_waits(), chunk.mutable_books(), chunk.mutable_books_before(),
             chunk.mutable_books()->add_lost(), chunk.mutable_health(),
             chunk.mutable_health()->add_maps()}) {
        ASSERT_TRUE(message->MergeFromString("\x9a\x06\x06secret"));
    }
    sandbox_.write("profile.ecap", capture_.bytes());

    const std::string text =
        must("ereport pack --redact -o redacted.ecap && zstd -dc redacted.ecap");
    EXPECT_EQ(text.find("secret"), std::string::npos);
    EXPECT_NE(text.find("kept"), std::string::npos);
    EXPECT_NE(text.find("whose text was redacted"), std::string::npos);
    EXPECT_NE(text.find("inner.h"), std::string::npos);
    EXPECT_EQ(text.find("/programs"), std::string::npos);
    ecap::pb::Capture decoded;
    ASSERT_TRUE(decoded.ParseFromString(text));
    for (const ecap::pb::Chunk& each : decoded.chunks()) {
        EXPECT_EQ(each.mappings_size(), 0);
        for (const int64_t delta : each.frames().address_delta()) {
            EXPECT_LT(std::abs(delta), 1 << 20);
        }
    }
    EXPECT_EQ(decoded.chunks(3).origin().target(), "command app");
    EXPECT_TRUE(decoded.chunks(3).origin().redacted());
    delete_all_symbols();
    EXPECT_THAT(folded("redacted.ecap"), HasSubstr("app;physical;outer;middle;inner 130\n"));
    EXPECT_THAT(folded("redacted.ecap"), HasSubstr("app;third x.js:3 32\n"));
    EXPECT_THAT(must("ereport check redacted.ecap"), HasSubstr("2,047 samples"));
}

TEST_F(Pack, SaysWhatARedactedCaptureStillTells) {
    ecap::pb::Chunk& chunk = capture_.chunk();
    chunk.mutable_origin()->set_host_name("secret-host");
    chunk.mutable_origin()->set_kernel_release("6.1.0-acme");
    ecap::pb::Label& label = *chunk.mutable_origin()->add_labels();
    label.set_key("customer");
    label.set_value("acme");
    chunk.mutable_processes(0)->set_name("billing");
    chunk.mutable_threads(0)->set_name("acme\033worker");
    sandbox_.write("profile.ecap", capture_.bytes());

    const std::string said = run("ereport pack --redact -o redacted.ecap").err;
    const std::string list = said.substr(std::min(said.find("it still tells:\n"), said.size()));
    for (const char* line :
         {"machine: +6.1.0-acme", "labels: +customer=acme", "processes: +app, billing\n",
          R"(threads: +acme\\x1bworker)", R"(modules: +\[anon\], app, lib.so)",
          "source files: +chain.c, inner.h, middle.h\n", "functions: [^\n]*gives_up"}) {
        EXPECT_THAT(list, ::testing::ContainsRegex(line)) << said;
    }
    EXPECT_THAT(list, Not(HasSubstr("secret")));
    EXPECT_THAT(must("ereport top redacted.ecap --by thread"),
                ::testing::ContainsRegex("worker .*billing"));
    EXPECT_THAT(run("ereport pack -o plain.ecap").err, Not(HasSubstr("still tells")));
}

TEST(Redaction, KeepsSlashesThatAreNoDirectories) {
    for (const char* name : {"net/http.(*conn).serve", "Vector::operator/",
                             "ns::operator/=", "a/b.F[go.shape.struct { X c/d.T }]",
                             "Ljava/util/Map;::get", "half<(4)/(2)>", "money.\"/\"", "Money./."}) {
        EXPECT_EQ(ecap::without_directories(name), name);
    }
}

TEST(Redaction, FindsAPathHoweverItIsWritten) {
    for (const auto& [name, expected] : std::map<std::string, std::string>{
             {"JS:*f file:///srv/a b/c.mjs:1:2", "JS:*f file:c.mjs:1:2"},
             {"TRACE-1$/srv/shop/a.php$3", "TRACE-1$a.php$3"},
             {"f@/srv/shop/a.lua", "f@a.lua"},
             {"py::f:../shop/a.py", "py::f:a.py"},
             {"TRACE_1::my-shop/lib/a.lua:3", "TRACE_1::a.lua:3"},
             {"each<(lambda at shop/a.cpp:3:4)>", "each<(lambda at a.cpp:3:4)>"},
             {"_/srv/shop.F", "shop.F"}}) {
        EXPECT_EQ(ecap::without_directories(name), expected);
    }
}

TEST(NameWriter, PutsOffNamesThatWouldOverfillAChunk) {
    ecap::FrameNames names;
    ecap::pb::Chunk first;
    for (uint32_t frame = 1; frame <= 400; ++frame) {
        names[frame] = {{.function = std::to_string(frame), .mangled = std::string(60000, 'x')}};
        first.mutable_frames()->add_module(1);
    }
    ecap::NameWriter writer(names, 1);
    writer.rewrite(first);
    EXPECT_GT(writer.frames_left_out(), 0);
    ecap::pb::Chunk second;
    writer.rewrite(second);
    EXPECT_EQ(writer.frames_left_out(), 0);
    EXPECT_EQ(second.first_ids().function(), first.functions_size() + 1);
    EXPECT_EQ(second.names().frame_delta(0), first.functions_size() + 1);
    EXPECT_EQ(first.functions_size() + second.functions_size(), 400);
}

}  // namespace
}  // namespace test
