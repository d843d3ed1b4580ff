#include <fmt/format.h>
#include <unistd.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Overwriting : public ReportTest {
protected:
    Overwriting() {
        save(shop());
        save(SyntheticCapture(100, 2).add("precious", 7), "other");
    }
};

TEST_F(Overwriting, ACaptureInAnyStateIsKept) {
    for (const char* making : {
             "cp other x",
             "gzip <other >x",
             "gzip <other | gzip >x",
             "gzip <other >x; truncate -s -9 x",
             "{ echo Welcome; cat other; } >x",
             "{ seq 50000; cat other; } | gzip >x",
             "tail -c +21 other >x",
             "{ head -c 24 /dev/zero; tail -c +25 profile.ecap; } >x",
             "head -c 9 other >x",
             R"({ head -c 16 other; printf '\2\0\0\0'; } >x)",
             "ln other x",
             "gzip <other >y; ln -s y x",
         }) {
        must(fmt::format("rm -f x y; {}; cp x before", making));
        EXPECT_TRUE(fails("ereport pprof -o x", 2, "-o x would overwrite ")) << making;
        EXPECT_EQ(read("x"), read("before")) << making;
    }
}

TEST_F(Overwriting, EveryCommandKeepsOne) {
    must("gzip <other >x; cp x before");
    for (const std::string command : {"top", "info", "folded", "pprof", "sqlite", "html", "pack",
                                      "symbols missing", "diff other other"}) {
        EXPECT_TRUE(fails("ereport " + command + " -o x", 2, "would overwrite the capture"))
            << command;
    }
    EXPECT_TRUE(fails("ereport pack - -o x <x", 2, "would overwrite the capture"));
    EXPECT_EQ(read("x"), read("before"));
}

TEST_F(Overwriting, WhatNoReportLooksLikeIsKept) {
    must(R"(cp /bin/true app; tar czf all.tgz other; zstd -q other -o other.zst
            head -c 2M /dev/zero >wrecked.ecap)");
    for (const auto& [file, what] :
         {std::pair("app", "an ELF file"), std::pair("all.tgz", "a tar archive"),
          std::pair("other.zst", "zstd"), std::pair("wrecked.ecap", "the capture")}) {
        const std::string before = read(file);
        EXPECT_TRUE(fails(fmt::format("ereport html -s app -o {}", file), 2, what));
        EXPECT_TRUE(read(file) == before) << file;
    }
}

TEST_F(Overwriting, AFileThatItsOwnerGuardsIsKept) {
    // Root passes over permissions.
    const std::string ereport =
        ::geteuid() == 0 ? "setpriv --bounding-set -dac_override,-dac_read_search ereport"
                         : "ereport";
    must("chmod 0 other; echo notes >notes; chmod 444 notes");
    EXPECT_TRUE(fails(ereport + " -o other", 2, "may not read"));
    EXPECT_TRUE(fails(ereport + " -o notes", 2, "write-protected"));
    EXPECT_EQ(must("chmod 400 other; ereport folded other; cat notes"), "app;precious 7\nnotes\n");
}

TEST_F(Overwriting, ACaptureThatArrivesMeanwhileIsKept) {
    EXPECT_TRUE(fails(R"(mkfifo slow; ereport pprof slow -o x &
                         exec 3>slow; cp other x; cat profile.ecap >&3; exec 3>&-; wait $!)",
                      2, "would overwrite the capture"));
    EXPECT_EQ(read("x"), read("other"));
}

TEST_F(Overwriting, EachKindOfReportIsReplaced) {
    for (const std::string command : {"top", "info --json", "folded", "pprof", "sqlite", "html"}) {
        EXPECT_THAT(must("ereport " + command + R"( -o profile.ecap.out
                         ereport folded other -o profile.ecap.out; cat profile.ecap.out)"),
                    HasSubstr("precious 7"))
            << command;
    }
}

}  // namespace
}  // namespace test
