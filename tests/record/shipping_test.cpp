#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Shipping : public RecorderTest {
protected:
    // Builds the packages into dist/, and installs them below root/.
    void install_packages() const {
        must(R"(
            $SRC/scripts/package.sh $BUILD dist
            mkdir -p root/var/lib/dpkg; touch root/var/lib/dpkg/status
            dpkg --root $PWD/root --log $PWD/dpkg.log --force-depends,script-chrootless \
                -i dist/*.deb)");
    }

    // Runs the programs of `bin` where the checkout and the build folder cannot be seen.
    void expect_main_job_outside_the_checkout(const std::string& bin) const {
        must("export bin=" + bin + R"(
            cp $WORKLOADS/stacks .
            unshare --mount sh -ec '
                mount -t tmpfs none "$BUILD"
                mount -t tmpfs none "$SRC"
                $bin/erecord -F 999 -- ./stacks spin 200
                $bin/ereport folded --no-inline >folded
                $bin/ereport pprof -o profile.pb.gz
                $bin/ereport sqlite -o profile.db')");
        EXPECT_THAT(sandbox_.read("folded"), HasSubstr(";main;run_spin;spin "));
    }
};

TEST_F(Shipping, WhatCMakeInstallsNeedsNothingFromTheCheckout) {
    must("cmake --install $BUILD --prefix $PWD/prefix");
    expect_main_job_outside_the_checkout("prefix/bin");
}

TEST_F(Shipping, ThePackagesInstallAndRunTheMainJob) {
    REQUIRE(has_program("dpkg-shlibdeps"), "dpkg-dev");
    install_packages();
    must("apt-get --simulate --no-install-recommends install ./dist/*.deb");
    expect_main_job_outside_the_checkout("root/usr/bin");

    EXPECT_LE(file_size(sandbox_.path("dist/erecord")), 6'000'000);
    EXPECT_THAT(must("readelf -ld dist/erecord"),
                AllOf(HasSubstr("LOAD"), Not(HasSubstr("INTERP")), Not(HasSubstr("NEEDED"))));

    EXPECT_TRUE(exists(sandbox_.path("root/lib/systemd/system/erecord.service")));
    EXPECT_TRUE(exists(sandbox_.path("root/lib/systemd/system/ereport-push.service")));
    EXPECT_EQ(must("stat -c %a root/etc/default/ereport-push"), "600\n");
    EXPECT_EQ(must("find root -path '*.wants*'"), "");
}

TEST_F(Shipping, TheRpmHoldsTheStaticRecorderAndItsUnit) {
    REQUIRE(has_program("rpmbuild"), "rpm");
    must(R"(
        $SRC/scripts/package.sh $BUILD dist
        rpm --dbpath $PWD/db -qp --requires dist/*.rpm >requires
        rpm --dbpath $PWD/db -qp --configfiles dist/*.rpm >kept
        rpm --root $PWD/root --dbpath /db --noscripts --nodeps -i dist/*.rpm
        cmp root/usr/bin/erecord dist/erecord
        cmp root/usr/lib/systemd/system/erecord.service $SRC/packaging/erecord.service)");
    EXPECT_EQ(must("grep -v '^rpmlib(' requires | sort -u"), "/bin/sh\n");
    EXPECT_EQ(sandbox_.read("kept"), "/etc/default/erecord\n");
}

TEST_F(Shipping, ManPagesAndCompletionsKnowTheCommandsAndOptions) {
    REQUIRE(has_program("dpkg-shlibdeps") && has_program("groff") && has_program("zsh"),
            "dpkg-dev, groff and zsh");
    install_packages();
    const Outcome pages = run("zcat root/usr/share/man/man1/*.gz | groff -man -ww -Tascii -P-cbu");
    EXPECT_EQ(pages.err, "");
    EXPECT_THAT(pages.out, AllOf(HasSubstr("--max-depth N"), HasSubstr("EREPORT PPROF"),
                                 HasSubstr("--focus REGEX")));

    const auto complete = [&](const std::string& words) {
        return must("COMP_WORDS=(" + words + R"sh(); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            source root/usr/share/bash-completion/completions/$COMP_WORDS
            _$COMP_WORDS $COMP_WORDS "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            echo -n "${COMPREPLY[*]}")sh");
    };
    EXPECT_EQ(complete("erecord -a --max-d"), "--max-depth");
    EXPECT_EQ(complete("erecord --unwind k"), "kernel");
    EXPECT_EQ(complete("ereport ppr"), "pprof");
    EXPECT_EQ(complete("ereport info x.ecap --js"), "--json");
    must("for file in root/usr/share/zsh/vendor-completions/*; do zsh -n $file; done");
}

TEST_F(Shipping, TheManualListsEveryLibraryInTheStaticFile) {
    // Archives that gave the linker a member, and headers, which are all that some libraries have.
    const std::string held = must(R"(
        {
            sed -n 's|^\(/[^ (]*\.a\)(.*|\1|p' $BUILD/packaging/erecord_static.map
            ninja -C $BUILD -t deps |
                awk '/^[^ ]/ { ours = /^(format|packaging|record)\// } ours && /^ / { print $1 }'
        } | sort -u | grep -E '^/(usr/)?(include|lib)/' | xargs realpath | xargs dpkg -S |
            cut -d: -f1 | sed 's/-[0-9]*-dev$/-N-dev/' | sort -u)");
    EXPECT_THAT(held, HasSubstr("libdw-dev\n"));
    EXPECT_EQ(held, must(R"(sed -n 's/^| .* | `\(.*-dev\)` | .* |$/\1/p' $SRC/docs/deployment.md |
                            sort)"));
}

TEST(WithoutApt, DevNamesThePackagesThatAreMissing) {
    const Outcome outcome = Sandbox().run(R"(
        mkdir bin; ln -s /usr/bin/* bin; rm bin/{apt-get,protoc}
        mkdir modules; cp $(pkg-config --path fmt libbpf libelf zlib libzstd) modules
        PATH=$PWD/bin PKG_CONFIG_LIBDIR=$PWD/modules $SRC/dev build)");
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("protobuf-compiler (program protoc)"),
                                   HasSubstr("libre2-dev (module re2)"), Not(HasSubstr("libbpf")),
                                   Not(HasSubstr("(header")), Not(HasSubstr("cmake"))));
}

TEST(PlainCMake, ConfiguresWithoutTheTestFrameworks) {
    const std::string targets = Sandbox().must(R"(
        cmake -S "$SRC" -B plain -G Ninja -DBUILD_TESTING=OFF \
            -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON >&2
        ninja -C plain -t targets all)");
    EXPECT_THAT(targets, HasSubstr("\nbin/erecord:"));
    EXPECT_THAT(targets, HasSubstr("\nbin/ereport:"));
    EXPECT_THAT(targets, Not(HasSubstr("workload")));
}

}  // namespace
}  // namespace test
