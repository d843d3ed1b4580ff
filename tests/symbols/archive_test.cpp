#include <fmt/format.h>

#include <unistd.h>

#include "tests/support/recording.h"
#include "tests/symbols/made_capture.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kPackaging = "source $SRC/tests/symbols/packaging.sh\n";

// profile.ecap is of a stripped binary, whose DWARF is only in root/$debug.
class Archives : public WithCapture {
protected:
    void prepare_stripped(const std::string& flags = "") {
        prepare(flags);
        must(kPackaging + "split_debug build/app root/$debug && mv build/app . && rmdir build");
    }

    std::string make(const std::string& script) const { return must(kPackaging + script); }

    void expect_names(const std::string& path) const {
        const Outcome outcome = run("ereport folded --strict -s " + path);
        EXPECT_EQ(outcome.out, kFolded) << path;
        EXPECT_EQ(outcome.err, "") << path;
    }

    // The same in a folder, and again from the cache.
    void expect_word(const std::string& file, const std::string& pattern,
                     const std::string& setting = "") const {
        must(fmt::format("rm -rf folder && mkdir folder && cp {} folder", file));
        for (const std::string& path : {file, file, std::string("folder")}) {
            const Outcome outcome = run(fmt::format("{} ereport folded -s {}", setting, path));
            EXPECT_EQ(outcome.status, 0) << outcome;
            EXPECT_THAT(outcome.out, HasSubstr("app;app+0x")) << file;
            EXPECT_THAT(outcome.err, ContainsRegex(file + pattern));
        }
    }

    int cached_archives() const {
        return std::stoi(must("find .cache/ereport/archives -mindepth 1 -type d | wc -l"));
    }
};

TEST_F(Archives, NameAStrippedBinaryWhateverTheirFormat) {
    REQUIRE(has_program("zip") && has_program("zstd") && has_program("bzip2"), "zip, zstd, bzip2");
    prepare_stripped();
    EXPECT_THAT(must("ereport folded"), HasSubstr("app;app+0x"));
    make(R"(make_deb root app.deb -Zxz; make_deb root app.ddeb -Zzstd; make_deb root old.deb -Zgzip
            for ending in tar tgz tar.bz2 tar.xz tar.zst; do tar caf app.$ending -C root .; done
            zip -qr app.zip root; zip -qr - root | cat >streamed.zip; zip -q outer.zip app.zip
            xz <root/$debug >app.debug.xz
            mkdir -p tree/deep; cp app.deb tree/deep/no-ending; echo text >tree/README)");
    for (const char* path :
         {"app.deb", "app.ddeb", "old.deb", "app.tar", "app.tgz", "app.tar.bz2", "app.tar.xz",
          "app.tar.zst", "app.zip", "streamed.zip", "outer.zip", "app.debug.xz", "tree"}) {
        expect_names(path);
    }
}

TEST_F(Archives, NameItFromAnImagesLayers) {
    prepare_stripped();
    make("make_image root image && tar cf saved.tar -C image .");
    for (const char* path : {"image/blobs/sha256/$(cat layer-digest)", "image", "saved.tar"}) {
        expect_names(path);
    }
}

// rpmbuild itself splits the debug data off, runs dwz, and links equal files.
TEST_F(Archives, NameItFromADebuginfoRpm) {
    REQUIRE(has_program("rpmbuild"), "rpm");
    make("make_rpms $P/chain.c");
    EXPECT_THAT(must("rpm -qlp app-debuginfo.rpm"), HasSubstr("/.dwz/"));
    must("rpm2archive - <app.rpm | tar xz");
    const Sampled sampled =
        sample(module_of("usr/bin/app"), address_of("rpmbuild/app", "mark_inner"));
    MadeCapture capture;
    capture.add(sampled, 5);
    sandbox_.write("profile.ecap", capture.bytes());
    EXPECT_THAT(must("ereport folded"), HasSubstr("app;app+0x"));
    expect_names("app-debuginfo.rpm");
}

TEST_F(Archives, BringTheirDwzFileHardLinksAndCompressedSections) {
    prepare();
    make(R"(cd build; cp app twin; mkdir -p ../root/usr/lib/debug/.dwz
            dwz -m ../root/usr/lib/debug/.dwz/app.debug -M /usr/lib/debug/.dwz/app.debug app twin
            cd ..; split_debug build/app root/$debug; mv build/app .; rm -r build
            objcopy --compress-debug-sections root/$debug
            ln root/$debug root/usr/a-link; ln root/$debug root/usr/z-link; make_deb root app.deb
            tar cf lacking.tar --exclude .dwz root; rm -r root)");
    expect_names("app.deb");
    EXPECT_THAT(run("ereport -s lacking.tar").err,
                ContainsRegex("lacking.tar!/root/usr/[^ ]* keeps part of its DWARF in /usr/lib"));
    EXPECT_EQ(must("ereport symbols add app.deb >&2; rm -r .cache; ereport folded 2>&1"), kFolded);
}

TEST_F(Archives, FollowADebugLinkWithoutABuildId) {
    prepare_stripped("-Wl,--build-id=none");
    make("make_deb root debug.deb; tar czf binary.tgz app; rm -r root app");
    expect_names("debug.deb -s binary.tgz");
}

TEST_F(Archives, HoldSplitDwarf) {
    prepare("-gsplit-dwarf");
    must("tar czf app.tgz build *.dwo; rm -r build *.dwo");
    expect_names("app.tgz");
}

TEST_F(Archives, ServeEveryCommandAndAreCalledByTheirOwnNames) {
    prepare_stripped();
    make("make_deb root app.deb -Zxz; rm -r root");
    const std::string member = "app.deb!/data.tar.xz!/usr/lib/debug/app.debug";
    // The cache lies in this folder too.
    EXPECT_THAT(must("ereport -s app.deb >/dev/null; ereport info --json -s ."),
                HasSubstr("\"symbol_file\": \"./" + member + '"'));
    EXPECT_THAT(must("ereport symbolize -e app -s app.deb " + address_), HasSubstr("inner.h:6"));
    EXPECT_EQ(must("ereport pack -s app.deb | ereport folded -"), kFolded);
    EXPECT_EQ(must("ereport symbols add app.deb"), fmt::format("added {} {}\n", id_, member));
    EXPECT_THAT(must("ereport symbols list"), HasSubstr(member));
    EXPECT_THAT(
        must("cp app café; python3 -m zipfile -c app.zip café; ereport symbols add app.zip"),
        HasSubstr("app.zip!/café\n"));
}

TEST_F(Archives, OfAnotherBuildGiveNoName) {
    prepare_stripped();
    must("mkdir other; gcc -g -O2 -DEXIT_BASE=3 $P/chain.c -o other/app; tar cf other.tar other");
    expect_word("other.tar", "!/other/app is not the build that was recorded");
}

TEST_F(Archives, ThatAreDamagedOrEncryptedGetAWord) {
    REQUIRE(has_program("zip"), "zip");
    prepare_stripped();
    make(R"sh(head -c 300k /dev/urandom >root/z; make_deb root app.deb -Zxz
        head -c -100k app.deb >cut.deb
        tar c --sort name root >whole; head -c -100k whole >cut-tar; gzip <whole >whole.gz
        head -c 100 whole.gz >cut-early; xz <whole >flipped
        printf 12345678 | dd of=flipped bs=1 seek=200000 conv=notrunc status=none
        zip -qr -P secret secret.zip root/usr; echo '<html>' >page.rpm; touch empty.tar.gz
        tar cf holder.tar cut.deb; tar cf pages.tar page.rpm)sh");
    for (const char* file : {"cut.deb", "cut-tar", "cut-early", "flipped"}) {
        expect_word(file, "[^ ]* cannot be unpacked");
    }
    expect_word("holder.tar", "!/cut.deb cannot be unpacked");
    expect_word("secret.zip", "!/root/usr/lib/debug/app.debug is encrypted");
    expect_word("page.rpm", " is empty, damaged or in a format");
    expect_word("pages.tar", "!/page.rpm is empty, damaged or in a format");
    expect_word("empty.tar.gz", " is empty, damaged or in a format");
    EXPECT_THAT(run("mkdir many; touch many/{1..12}.deb; ereport -s many").err,
                HasSubstr("2 more warnings about the files of --symbols"));
    EXPECT_EQ(run("ereport symbols add cut.deb").status, 1);
    EXPECT_EQ(must("tar cf both.tar cut.deb app.deb; ereport folded -s both.tar"), kFolded);
    EXPECT_THAT(run("tar cf sources.tar programs; ereport -s sources.tar").err,
                HasSubstr("sources.tar holds no program"));
}

TEST_F(Archives, ThatCannotBeReadOrUnpackedGetAWord) {
    REQUIRE(::geteuid() == 0, "root, to become another user");
    prepare_stripped();
    must("share ereport; mkdir tree; tar cf app.tar root; install -m 600 app.tar tree/blob");
    EXPECT_THAT(run("as_nobody ./ereport -s tree").err,
                HasSubstr("cannot search tree/blob: Permission denied"));
    EXPECT_THAT(run("mkdir .cache; as_nobody ./ereport -s app.tar").err,
                ContainsRegex("cannot unpack app.tar into .*Permission denied"));
    EXPECT_THAT(run("ulimit -f 2; ereport -s app.tar").err,
                ContainsRegex("cannot unpack app.tar into .*File too large"));
    expect_names("app.tar");
}

TEST_F(Archives, WriteNothingOutsideTheCache) {
    prepare_stripped();
    make(R"sh(mkdir outside; ln -s $PWD/outside link; mkfifo fifo
        tar cf odd.tar link fifo -C / dev/null
        for name in link/through $PWD/outside/absolute ../../../../outside/up index $'a\n"b\\'; do
            cp root/$debug x; tar rPf odd.tar --transform "s|.*|${name//\\/\\\\}|s" x
        done
        rm -r root x)sh");
    const std::string list = "find . -path ./.cache -prune -o -print | sort";
    const std::string before = must(list);
    expect_names("odd.tar");
    expect_names("odd.tar");
    EXPECT_EQ(must(list), before);
    EXPECT_EQ(must("find .cache/ereport/archives/*/ -mindepth 1 -printf '%y%f\\n' | sort | xargs"),
              "f0 f1 f2 f3 f4 findex\n");
    EXPECT_EQ(must("stat -c %a .cache/ereport/archives"), "700\n");
}

TEST_F(Archives, PastALimitAreRefused) {
    REQUIRE(has_program("zip"), "zip");
    prepare_stripped();
    make(R"sh(cp root/$debug huge; truncate -s 16G huge; tar cSf sparse.tar root huge; rm huge
        head -c 3M /dev/zero | cat root/$debug - | gzip >undeclared.gz
        tar cf 1.tar root; for level in {2..9}; do tar cf $level.tar $((level - 1)).tar; done)sh");
    expect_word("sparse.tar", " unpacks to more than the limit of 16.0 GiB.*EREPORT_UNPACK_LIMIT");
    expect_word("undeclared.gz", " unpacks to more than the limit of 1.0 MiB",
                "EREPORT_UNPACK_LIMIT=1M");
    expect_word("9.tar", "!/8.tar.*!/1.tar lies past the limit of 8 archives");
    EXPECT_EQ(must("find .cache -type f -not -name index -not -name lock"), "");
    expect_names("8.tar");
    const Outcome beside = run("tar cf both.tar sparse.tar root; ereport folded -s both.tar");
    EXPECT_EQ(beside.out, kFolded);
    EXPECT_THAT(beside.err, HasSubstr("both.tar!/sparse.tar unpacks to more than the limit"));
    expect_names("undeclared.gz");
    EXPECT_THAT(run("EREPORT_UNPACK_LIMIT=much ereport -s 1.tar").err,
                HasSubstr("EREPORT_UNPACK_LIMIT: 'much'"));
}

TEST_F(Archives, AreUnpackedOnceUnlessTheyOrTheCacheChange) {
    prepare_stripped();
    must("tar czf app.tgz root");
    const std::string stamp = "stat -c '%i %y' .cache/ereport/archives/*/0";
    expect_names("app.tgz");
    const std::string first = must(stamp);
    expect_names("app.tgz");
    EXPECT_EQ(must(stamp), first);
    for (const std::string harm : {"rm */0", "truncate -s 99 */0", "truncate -s 9 */index"}) {
        must("cd .cache/ereport/archives; " + harm);
        expect_names("app.tgz");
    }
    EXPECT_THAT(must("tar czf app.tgz programs; ereport folded -s app.tgz"), HasSubstr("app+0x"));
}

TEST_F(Archives, LeaveTheCacheWithinItsLimitButForWhatIsInUse) {
    prepare_stripped();
    const std::string limit = "export EREPORT_UNPACK_LIMIT=1M\n";
    make("truncate -s 400k root/$debug; for n in {1..4}; do tar czf $n.tgz root; done");
    must(limit + "for n in {1..4}; do ereport -s $n.tgz; done");
    EXPECT_EQ(cached_archives(), 2);
    EXPECT_THAT(run(limit + "ereport -s 3.tgz -s 4.tgz -s 1.tgz").err,
                HasSubstr("1.tgz gives no symbols: with the other archives it passes the limit"));
    const std::string age = "touch -d '31 days ago' .cache/ereport/archives/*/index\n";
    must(limit + "coproc ereport symbolize -e app -s 3.tgz\n" +
         "echo 0 >&${COPROC[1]}; read -t 60 -r <&${COPROC[0]}\n" + age +
         "ereport -s 1.tgz; exec {COPROC[1]}>&-; wait");
    EXPECT_EQ(cached_archives(), 2);
    must(limit + age + "ereport -s 2.tgz");
    EXPECT_EQ(cached_archives(), 1);
}

TEST_F(Archives, ServeSeveralReportsAtOnce) {
    prepare_stripped();
    make("truncate -s 8M root/$debug; tar czf a.tgz root; cp a.tgz b.tgz");
    EXPECT_EQ(must(R"(for n in 1 2 3; do
                          ereport folded -s a.tgz -s b.tgz >out-a$n 2>&1 &
                          ereport folded -s b.tgz -s a.tgz >out-b$n 2>&1 &
                      done; wait; cat out-* | uniq -c | xargs)"),
              "6 " + kFolded);
    EXPECT_EQ(cached_archives(), 2);
}

TEST_F(Archives, CostNothingWhereThereIsNone) {
    prepare();
    must("gcc -c $P/chain.c -o build/chain.o; head -c 60 profile.ecap >build/live.ecap.part");
    EXPECT_THAT(run("LD_DEBUG=files ereport folded -s build").err,
                AllOf(HasSubstr("libelf"), Not(HasSubstr("libarchive"))));
    must("cd build; ar rc libchain.a chain.o; ar rcS bare.a chain.o; cp $P/* .; gzip chain.c");
    expect_names("build");
    EXPECT_FALSE(std::filesystem::exists(sandbox_.path(".cache")));
}

using RecordedArchives = RecorderTest;

TEST_F(RecordedArchives, NameARecordingOfAStrippedProgram) {
    const Recording recording = record(kPackaging + R"(
        cp $WORKLOADS/stacks app; split_debug app root/$debug; make_deb root app.deb; rm -r root
        erecord -F 999 -- ./app spin 300)",
                                       "--no-inline -s app.deb");
    EXPECT_TRUE(recording.all(";spin$", kToMain + "run_spin;spin", 200));
    EXPECT_THAT(must("ereport folded"), Not(HasSubstr("run_spin")));
}

}  // namespace
}  // namespace test
