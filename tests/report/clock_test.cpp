#include <fmt/chrono.h>

#include <ctime>

#include "format/base/time_units.h"
#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

time_t utc(const char* text) {
    tm parts{};
    ::strptime(text, "%F %R", &parts);
    return ::timegm(&parts);
}

class Clock : public ReportTest {
protected:
    // One sample, in a function that is named for its time in UTC: "d25_1303".
    void add_file(time_t start, time_t named_for, int seconds = 60,
                  const char* host = "box") const {
        SyntheticCapture capture;
        capture.origin.set_start_unix_ns(start * ecap::kSecond);
        capture.origin.set_host_name(host);
        capture.add(fmt::format("d{:%d_%H%M}", fmt::gmtime(start)));
        Chunks chunks = capture.chunks();
        chunks.back().set_end_ns(seconds * ecap::kSecond);
        std::filesystem::create_directory(path("rot"));
        write(fmt::format("rot/box-{:%Y%m%dT%H%M%S}.000Z.ecap", fmt::gmtime(named_for)),
              encode(chunks));
    }

    void rotate(const char* from, int files, int seconds = 60) const {
        for (time_t start = utc(from); files-- > 0; start += seconds) {
            add_file(start, start, seconds);
        }
    }

    static std::string command(const std::string& zone, const std::string& options) {
        return fmt::format("TZ={} ereport folded rot {}", zone, options);
    }

    // The functions that are left, with blanks between them.
    std::string kept(const std::string& zone, const std::string& options) const {
        return must(command(zone, options) + " | sed 's/.*;//; s/ .*//' | xargs echo -n");
    }
};

TEST_F(Clock, TimesAreLocalUnlessTheyNameAZone) {
    rotate("2026-12-25 13:00", 10);
    for (const auto& [zone, from] : std::vector<std::pair<std::string, std::string>>{
             {"UTC", "13:03"},
             {"UTC", " 13:03:00 "},
             {"UTC", "1:03pm"},
             {"UTC", "1:03 PM"},
             {"Europe/Berlin", "14:03"},
             {"Europe/Berlin", "13:03 utc"},
             {"Europe/Berlin", "13:03Z"},
             {"Europe/Berlin", "2026-12-25 14:03"},
             {"Europe/Berlin", "2026/12/25, 14:03:00"},
             {"Europe/Berlin", "2026-12-25T13:03:00.000Z"},
             {"Europe/Berlin", "2026-12-25t08:03:00-05:00"},
             {"Europe/Berlin", "2026-12-25 18:33:00 +0530"},
             {"Europe/Berlin", "15:03 UTC+2"},
             {"Europe/Berlin", "8:03 America/New_York"},
             {"Asia/Kathmandu", "18:48"},
             {"Pacific/Auckland", "2026-12-26 02:03"},
             {"Pacific/Auckland", "02:03"},
             {"Pacific/Honolulu", "03:03"},
             {"JST-9", "22:03"}}) {
        EXPECT_EQ(kept(zone, fmt::format("--from '{}' --to +2m", from)), "d25_1303 d25_1304")
            << from << " in " << zone;
    }
    EXPECT_THAT(must("TZ=Europe/Berlin ereport rot --from 14:03 --to 14:05"),
                HasSubstr("\n2026-12-25 14:03:00 to 14:05:00 +01:00\n2 samples"));
    EXPECT_EQ(must("ereport --json rot --from 13:03Z --to 13:05Z | jq -j '.from, .to'"),
              "2026-12-25T13:03:00Z2026-12-25T13:05:00Z");
}

TEST_F(Clock, EitherEndMayBeOpenOutsideOrAnOffset) {
    rotate("2026-12-25 13:00", 10);
    EXPECT_EQ(kept("UTC", "--from 13:08"), "d25_1308 d25_1309");
    EXPECT_EQ(kept("UTC", "--to 13:02"), "d25_1300 d25_1301");
    EXPECT_EQ(kept("UTC", "--from 09:00 --to 13:01"), "d25_1300");
    EXPECT_EQ(kept("UTC", "--from 09:00 --to 1m"), "d25_1300");
    EXPECT_EQ(kept("UTC", "--from 9m --to 23:00"), "d25_1309");
    EXPECT_EQ(kept("UTC", "--from 5m --to 6m"), "d25_1305");
    EXPECT_EQ(kept("UTC", "--from 5m --to +1m"), "d25_1305");
    EXPECT_EQ(kept("UTC", "--from 2026-12-25 --to '2026-12-25 13:01'"), "d25_1300");
    EXPECT_EQ(kept("UTC", "--from '2026-12-25 13:04' --to 13:05"), "d25_1304");
    EXPECT_EQ(must("cat rot/* | TZ=UTC ereport folded - --from 13:03 --to 13:04"),
              "app;d25_1303 1\n");
}

TEST_F(Clock, ASpanMayCrossMidnight) {
    rotate("2026-12-25 23:57", 6);
    EXPECT_EQ(kept("UTC", "--from 23:59 --to 00:01"), "d25_2359 d26_0000");
    EXPECT_EQ(kept("UTC", "--from 00:02"), "d26_0002");
    EXPECT_EQ(kept("UTC", "--from 23:58 --to 24:00"), "d25_2358 d25_2359");
}

TEST_F(Clock, YesterdayIsTheDayBeforeTodayInItsZone) {
    // A zone in which it is now about noon, so that no midnight passes during the test.
    const time_t now = std::time(nullptr) / 3600 * 3600;
    const std::string zone = fmt::format("XXX{:+}", now / 3600 % 24 - 12);
    add_file(now - 86'400, now - 86'400);
    add_file(now, now);
    EXPECT_EQ(kept(zone, "--from 'Yesterday 12:00' --to 12:01"),
              fmt::format("d{:%d_%H%M}", fmt::gmtime(now - 86'400)));
    EXPECT_EQ(kept(zone, "--from today"), fmt::format("d{:%d_%H%M}", fmt::gmtime(now)));
}

TEST_F(Clock, ABareTimeThatFitsTwoDaysListsBoth) {
    rotate("2026-12-24 13:00", 26, 3600);
    for (const char* options : {"--from 14:03", "--to 14:03", "--from 14:03 --to 14:04"}) {
        EXPECT_TRUE(fails(command("Europe/Berlin", options), 2,
                          "2 times: 2026-12-24 14:03:00 +01:00, 2026-12-25 14:03:00 +01:00"));
    }
    EXPECT_EQ(kept("Europe/Berlin", "--from '2026-12-25 14:03:00 +01:00' --to 15:00"), "d25_1300");
    EXPECT_EQ(kept("Europe/Berlin", "--from 20:00 --to 21:00"), "d24_1900");
}

TEST_F(Clock, AnHourThatTheClocksRepeatIsAskedAboutUnlessOnlyOneWasRecorded) {
    // In Berlin, 02:00 to 03:00 came at 00:00 and again at 01:00 UTC.
    rotate("2026-10-25 01:00", 12, 600);
    EXPECT_EQ(kept("Europe/Berlin", "--from 02:30 --to 02:40"), "d25_0130");
    rotate("2026-10-24 23:00", 12, 600);
    for (const char* options :
         {"--from 02:30 --to 02:40", "--from '2026-10-25 02:30'", "--from 01:00 --to 02:30"}) {
        EXPECT_TRUE(fails(command("Europe/Berlin", options), 2,
                          "2026-10-25 02:30:00 +02:00, 2026-10-25 02:30:00 +01:00"));
    }
    EXPECT_EQ(kept("Europe/Berlin", "--from '02:30 +02:00' --to +10m"), "d25_0030");
    EXPECT_EQ(kept("Europe/Berlin", "--from 01:50 --to 03:10").size(), 14 * sizeof "d25_0030" - 1);
    EXPECT_THAT(must("TZ=Europe/Berlin ereport rot --from 01:50 --to 03:10"),
                HasSubstr("2026-10-25 01:50:00 +02:00 to 03:10:00 +01:00"));
}

TEST_F(Clock, AnHourThatTheClocksSkipTakesNoTime) {
    // In New York, 02:00 became 03:00 at 07:00 UTC.
    rotate("2026-03-08 06:00", 12, 600);
    EXPECT_EQ(kept("America/New_York", "--from 01:50 --to 03:10"), "d08_0650 d08_0700");
    EXPECT_TRUE(fails(command("America/New_York", "--from '2026-03-08 02:30'"), 2, "was skipped"));
    EXPECT_TRUE(fails(command("America/New_York", "--from 02:30"), 1, "nothing was recorded then"));
}

TEST_F(Clock, ATimeThatMakesNoSenseSaysWhy) {
    rotate("2026-12-25 13:00", 10);
    EXPECT_TRUE(fails(command("UTC", "--from 14:03 --to 14:04"), 1,
                      "the captures run from 2026-12-25 13:00:00 to 13:10:00 UTC"));
    EXPECT_TRUE(fails(command("UTC", "--from 14:03"), 1, "nothing was recorded then"));
    EXPECT_TRUE(fails(command("UTC", "--from 13:05 --to 13:03"), 2, "--to is not after --from"));
    EXPECT_TRUE(fails(command("UTC", "--from '13:03 Mars/Olympus'"), 2, "zone 'Mars/Olympus'"));
    EXPECT_TRUE(fails(command("UTC", "--from '2026-02-30 13:03'"), 2, "is no date"));
    EXPECT_TRUE(
        fails(command("UTC", "--from 13:03 --host other"), 1, "no capture that the filters"));
    for (const char* time :
         {"25:00", "13:60", "13:3", "'12/25/2026 13:03'", "13:03pm", "tomorrow"}) {
        EXPECT_TRUE(fails(command("UTC", std::string("--from ") + time), 2, "14:03")) << time;
    }
}

TEST_F(Clock, OnlyTheFilesNearTheTimeAreOpened) {
    rotate("2026-12-25 13:00", 30);
    must("for file in rot/*T130[1-9]* rot/*T132[0-8]*; do echo unreadable > $file; done");
    EXPECT_EQ(kept("UTC", "--from 13:15 --to 13:16"), "d25_1315");
    EXPECT_EQ(kept("UTC", "--from 15m --to 16m"), "d25_1315");
    EXPECT_EQ(must("TZ=UTC ereport folded rot/* --from 13:15 --to 13:16"), "app;d25_1315 1\n");
}

TEST_F(Clock, NoFileIsMissedForItsName) {
    rotate("2026-12-25 13:00", 30);
    // Of another recorder with the same name, and of a flight recorder, which names by the end.
    add_file(utc("2026-12-25 13:01") + 20, utc("2026-12-25 13:01") + 20, 1680);
    add_file(utc("2026-12-25 13:02"), utc("2026-12-25 13:28") + 30, 1590);
    EXPECT_EQ(kept("UTC", "--from 13:15 --to 13:16"), "d25_1301 d25_1302 d25_1315");
    // A clock that was set during the recording moves the names, and not the times inside.
    must("rm rot/*");
    for (time_t start = utc("2026-12-25 13:00"); start < utc("2026-12-25 13:30"); start += 60) {
        add_file(start, start + 600);
    }
    EXPECT_EQ(kept("UTC", "--from 13:15 --to 13:16"), "d25_1315");
}

TEST_F(Clock, TwoFilesAreTooFewForARhythm) {
    add_file(utc("2026-12-25 13:00"), utc("2026-12-25 13:00"), 1800);
    add_file(utc("2026-12-25 13:02"), utc("2026-12-25 13:02"));
    EXPECT_EQ(kept("UTC", "--from '2026-12-25 13:15' --to +1m"), "d25_1300");
}

TEST_F(Clock, ASpanOfADiffHasOneZone) {
    rotate("2026-12-25 13:00", 10);
    EXPECT_EQ(must("TZ=Asia/Tokyo ereport diff rot --before '13:01..13:02 UTC' --after "
                   "'13:03Z..13:05' --json | jq -c '[.before.total, .after.total]'"),
              "[1,2]\n");
}

TEST_F(Clock, SplitsOneInputForADiff) {
    rotate("2026-12-25 13:00", 10);
    EXPECT_THAT(words("TZ=UTC ereport diff rot --before 13:01..13:02 --after '13:05..+1m'"),
                AllOf(HasSubstr("\n2026-12-25 13:05:00 to 13:06:00 UTC\n"),
                      HasSubstr("gone 10 ms 0 ms noise d25_1301"),
                      HasSubstr("new 0 ms 10 ms noise d25_1305")));
}

}  // namespace
}  // namespace test
