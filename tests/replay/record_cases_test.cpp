#include "tests/support/recording.h"

namespace test {
namespace {

using Cases = RecorderTest;

TEST_F(Cases, AreRecordedForTheReplays) {
    must(R"(
        rm -rf "$BUILD/cases"
        take() {
            local name=$1 way
            # A guest records only the cases that will be replayed.
            [[ -z $erecord_guest ]] || grep -qi "Replay.Of$name" /filter || return 0
            "${@:2}" >"$name.out" &
            await has_spun $! 20
            [[ $2 != /usr/* ]] || await test -s "$name.out"
            for way in recorder kernel; do
                mkdir -p "$BUILD/cases/${name}_$way"
                "$BUILD/tests/replay/record_case" "$BUILD/cases/${name}_$way" $! $way
            done
            kill $!
        }
        take native stacks spin 60000
        take go leaf_cgo 60000
        take java /usr/lib/jvm/default-java/bin/java -cp "$BUILD/java" -XX:-UsePerfData -Xint \
            Storms 60000 exceptions
        # Under emulation, a recording must still span a few of its rounds.
        [[ -z $erecord_guest ]] && spins=20000 || spins=4000
        take node /usr/bin/node --no-opt "$SRC/tests/node/programs/calls.js" 60000 $spins
        take python /usr/bin/python3 "$SRC/tests/replay/nested.py"
        take ruby /usr/bin/ruby "$SRC/tests/replay/nested.rb"
        take perl /usr/bin/perl "$SRC/tests/replay/nested.pl"
        take php /usr/bin/php.default -n "$SRC/tests/replay/nested.php"
    )");
    for (const auto& folder : std::filesystem::directory_iterator(build_dir() / "cases")) {
        EXPECT_GE(Recording(sandbox_, folder.path() / "live.ecap").samples(), 400) << folder;
    }
}

}  // namespace
}  // namespace test
