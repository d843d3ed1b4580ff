#include "tests/annotate/annotate_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class AnnotateSources : public Annotate {
protected:
    // Of hot.c: how it was checked, and where it was read.
    std::string found(const std::string& arguments = "") const {
        return words("ereport annotate work --json " + arguments +
                     R"( | jq -r '.functions[0].files[0] | .check + " " + .read_from')");
    }
    // For a function `run` whose line 2 is in that file.
    Outcome annotate_file(const std::string& file, const std::string& arguments = "") const {
        SyntheticCapture capture;
        const uint32_t module = capture.module(capture.program);
        capture.sample(capture.node(0, capture.frame(module, 1, {{"run", file, 2}})));
        write("profile.ecap", capture.bytes());
        return run("timeout 60 ereport annotate run " + arguments);
    }
};

TEST_F(AnnotateSources, AreFoundByFolderOrMapAndTheChecksumPicksAmongThem) {
    prepare();
    must("mkdir -p deep/er old && cp src/* old && echo >> old/hot.c && mv src deep/er/moved");
    EXPECT_EQ(found(), "missing \n");
    EXPECT_THAT(words("ereport annotate work 2>&1"),
                AllOf(HasSubstr("\n30.0% 31\n"), HasSubstr("src/hot.c was not found")));
    EXPECT_EQ(found("--source deep/er/moved"), "verified deep/er/moved/hot.c\n");
    EXPECT_EQ(found("--source deep"), "verified deep/er/moved/hot.c\n");
    EXPECT_EQ(found("--source old"), "differs old/hot.c\n");
    EXPECT_EQ(found("--source old --source deep"), "verified deep/er/moved/hot.c\n");
    EXPECT_EQ(found("--source-map /else=old --source-map $PWD/src/=deep/er/moved"),
              "verified deep/er/moved/hot.c\n");
    EXPECT_EQ(found("--source-map $PWD/sr=deep/er/moved"), "missing \n");
    must("sed -i 's/$/\\r/' deep/er/moved/hot.c");
    EXPECT_EQ(found("--source deep"), "verified deep/er/moved/hot.c\n");
}

TEST_F(AnnotateSources, OneWhoseChecksumDiffersIsFlaggedWhereverItsTextIs) {
    prepare("clang -gz");
    must("sed -i s/1000003/7/ src/mix.h && touch -d '1 hour ago' src/mix.h");
    EXPECT_THAT(words("ereport annotate work 2>err"), HasSubstr("mix, mix.h:4 (may be wrong)\n"));
    EXPECT_THAT(read("err"), HasSubstr("src/mix.h is not the file that was compiled"));
    EXPECT_THAT(must("ereport annotate mix"), HasSubstr("WARNING: This file is not the file that"));
}

TEST_F(AnnotateSources, WithoutAChecksumALaterOrAnotherFileIsFlagged) {
    prepare("clang -gdwarf-4");
    EXPECT_EQ(found(), "unchecked src/hot.c\n");
    must("touch -d '1 hour' src/hot.c");
    EXPECT_EQ(found(), "newer src/hot.c\n");
    must("sed -i 1,20d src/hot.c && touch -d '1 hour ago' src/hot.c");
    EXPECT_EQ(found(), "misfit src/hot.c\n");
    must("seq 100 > src/hot.c && touch -d '1 hour ago' src/hot.c");
    EXPECT_THAT(must("ereport annotate work"), HasSubstr("helper does not start at line 10"));
}

TEST_F(AnnotateSources, OnlyRegularTextFilesOfABoundedSizeAreRead) {
    must("mkfifo pipe.c && truncate -s 1G huge.c && printf 'a\\nb\\0' > binary.c");
    const std::pair<std::string, std::string> refusals[] = {
        {path("pipe.c"), "is not a regular file"},      {"/dev/zero", "is not a regular file"},
        {"/proc/self/status", "is not a regular file"}, {path("src"), "is not a regular file"},
        {path("huge.c"), "is larger than 32.0 MiB"},    {path("binary.c"), "is not UTF-8 text"}};
    for (const auto& [file, why] : refusals) {
        const Outcome outcome = annotate_file(file);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr(file), HasSubstr(why)));
    }
}

TEST_F(AnnotateSources, ControlCharactersStayText) {
    write("odd.c", "\xef\xbb\xbf" + std::string(5000, 'x') + "\r\n\x1b[2Jtwo\xff\r\n");
    const Outcome outcome = annotate_file(path("odd.c"));
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("1  xxx"), HasSubstr("2  \\x1b[2Jtwo\\xff\n"),
                                   HasSubstr("x…\n"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(json("run", ".functions[0].lines[1].text"), "\"\\\\x1b[2Jtwo\\\\xff\"\n");
}

TEST_F(AnnotateSources, NamesakesThatNothingTellsApartAreNotGuessed) {
    must("mkdir -p all/{a,b}/util && seq 3 | tee all/a/util/run.c > all/b/util/run.c");
    EXPECT_THAT(annotate_file("/build/util/run.c", "--source all").err,
                HasSubstr("may be all/a/util/run.c or all/b/util/run.c"));
    EXPECT_THAT(annotate_file("b/util/run.c", "--source all").out, HasSubstr("all/b/util/run.c"));
}

// Debian's debuginfod cannot be told to listen on loopback alone, so it gets a network of its own.
TEST_F(AnnotateSources, DebuginfodBringsSourceAndCode) {
    REQUIRE(has_program("debuginfod"), "debuginfod");
    REQUIRE(run("unshare -rn ip link set lo up").status == 0, "network namespaces");
    prepare("clang -gdwarf-4");
    write("inner.sh", R"(
        source "$SRC/tests/support/prelude.sh"
        ip link set lo up
        unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
        mkdir served && objcopy --only-keep-debug hot served/hot.debug
        strip hot -o served/hot && rm hot
        debuginfod -d :memory: -c 1 -F served >server.log 2>&1 &
        await grep -q 'started http server' server.log
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/downloads
        for kind in debuginfo executable; do
            await python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' \
                $DEBUGINFOD_URLS/buildid/$(build_id served/hot)/$kind
        done
        mkdir wrong && echo > wrong/hot.c
        ereport annotate work --asm --json --source wrong | jq -c '.functions[0] |
            [.files[0].check, .lines[1].text, (.instructions | map(.total) | add)]')");
    const Outcome outcome = run("unshare -rn bash inner.sh");
    EXPECT_EQ(outcome.out, "[\"debuginfod\",\"    unsigned long sum = 1;\",100]\n") << outcome;
}

}  // namespace
}  // namespace test
