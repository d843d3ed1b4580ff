#include "record/system/name_pattern.h"

#include <gmock/gmock.h>
#include <regex.h>

#include <random>

#include "format/base/error.h"

namespace erecord {
namespace {

using ::testing::HasSubstr;

std::string refusal_of(const std::string& pattern) {
    try {
        const NamePattern accepted(pattern);
    } catch (const ecap::Error& error) {
        return std::string(error.what()) + "; " + error.hint();
    }
    return "";
}

class RandomPatterns {
public:
    // glibc errs on an anchor in a group that is repeated, so those stay outside.
    std::string pattern() {
        std::string text = pick({"", "^"}) + sequence(0) + pick({"", "$"});
        return random_() % 3 == 0 ? text + "|" + pattern() : text;
    }

    std::string name() {
        std::string text;
        for (size_t left = random_() % 16; left != 0; --left) {
            text += pick({"a", "a", "b", "b", "-", "7", ".", "]"});
        }
        return text;
    }

private:
    std::string pick(const std::vector<std::string>& choices) {
        return choices[random_() % choices.size()];
    }

    std::string sequence(int depth) {
        std::string text;
        for (size_t left = 1 + random_() % 3; left != 0; --left) {
            if (depth < 2 && random_() % 5 == 0) {
                // regcomp takes minutes over large counts within counts.
                text += "(" + sequence(depth + 1) + "|" + sequence(depth + 1) + ")" +
                        pick({"", "*", "+", "?", depth == 0 ? "{1,2}" : ""});
            } else {
                text += pick({"a", "b", "-", ".", "\\.", "[a7]", "[^a]", "[]b-]", "[0-9]",
                              "[[:alpha:]]", "\\w", "\\W"});
                text +=
                    pick({"", "", "", "*", "+", "?", "{2}", "{2,}", depth == 0 ? "{0,15}" : ""});
            }
        }
        return text;
    }

    std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
};

TEST(NamePatterns, AgreeWithTheCLibrary) {
    RandomPatterns random;
    int compared = 0;
    int matches = 0;
    for (int round = 0; round < 300; ++round) {
        const std::string text = random.pattern();
        if (const std::string refusal = refusal_of(text); !refusal.empty()) {
            EXPECT_THAT(refusal, ::testing::AnyOf(HasSubstr("15 bytes"), HasSubstr("too complex")));
            continue;
        }
        const NamePattern pattern(text);
        regex_t reference;
        ASSERT_EQ(::regcomp(&reference, text.c_str(), REG_EXTENDED | REG_NOSUB), 0) << text;
        for (int i = 0; i < 50; ++i, ++compared) {
            const std::string name = random.name();
            const bool is_match = ::regexec(&reference, name.c_str(), 0, nullptr, 0) == 0;
            matches += is_match;
            ASSERT_EQ(pattern.matches(name), is_match) << text << " on " << name;
        }
        ::regfree(&reference);
    }
    EXPECT_GT(matches, 2000);
    EXPECT_GT(compared - matches, 2000);
}

TEST(NamePatterns, SeeWhatTheKernelKeepsOfAName) {
    EXPECT_TRUE(NamePattern("^systemd-journal$").matches("systemd-journald"));
    EXPECT_TRUE(NamePattern(R"((^|-)fpm\d\.\d($|:))").matches("php-fpm8.2"));
    EXPECT_TRUE(NamePattern("^süd$").matches("süd"));
    EXPECT_FALSE(NamePattern("nginx").matches("Nginx"));
}

TEST(NamePatterns, ThatAreWrongOrCannotMatchAreRefusedWithTheReason) {
    const std::pair<std::string, std::string> cases[] = {
        {"^(cron|systemd-journald)$", "write 'systemd-journal' in place of 'systemd-journald'"},
        {"systemd-(logind|journald)", "15 bytes"},
        {"a{16}", "15 bytes"},
        {"nginx|", "empty alternative"},
        {"(a", "not closed"},
        {"a)", "nothing opens"},
        {"[a", "not closed"},
        {"[a-", "not closed"},
        {"[z-a]", "backwards"},
        {"[[:word:]]", "unknown class"},
        {"a{2,1}", "no count"},
        {"a{x,y}", "no count"},
        {"a\\", "backslash"},
        {"\\bword", "not supported"},
        {"(?i)a", "nothing to repeat"},
        {"a.{14}$", "too complex"},
        {"((a?){200}){200}", "too complex"},
        {std::string(100000, '('), "too deeply"},
    };
    for (const auto& [pattern, reason] : cases) {
        EXPECT_THAT(refusal_of(pattern), HasSubstr(reason)) << pattern.substr(0, 40);
    }
}

}  // namespace
}  // namespace erecord
