#include "record/system/regex_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>
#include <tuple>
#include <utility>

#include "format/base/error.h"

namespace erecord {
namespace {

using Kind = Regex::Kind;
using Bytes = std::bitset<256>;

constexpr size_t kDeepestNesting = 32;
constexpr size_t kMostRepetitions = 255;

struct ByteClass {
    std::string_view name;
    int (*holds)(int);
};

constexpr ByteClass kClasses[] = {
    {"alnum", ::isalnum}, {"alpha", ::isalpha}, {"blank", ::isblank}, {"cntrl", ::iscntrl},
    {"digit", ::isdigit}, {"graph", ::isgraph}, {"lower", ::islower}, {"print", ::isprint},
    {"punct", ::ispunct}, {"space", ::isspace}, {"upper", ::isupper}, {"xdigit", ::isxdigit},
};

Bytes bytes_where(int (*holds)(int)) {
    Bytes bytes;
    for (int byte = 0; byte < 256; ++byte) {
        bytes[byte] = holds(byte) != 0;
    }
    return bytes;
}

Regex one_of(const Bytes& bytes) {
    return {.kind = Kind::kByte, .bytes = bytes};
}

// The length of its shortest match, or any length that is too long for a name.
size_t shortest(const Regex& regex) {
    size_t bytes = regex.kind == Kind::kByte ? 1 : regex.kind == Kind::kChoice ? SIZE_MAX : 0;
    for (const Regex& part : regex.parts) {
        bytes =
            regex.kind == Kind::kChoice ? std::min(bytes, shortest(part)) : bytes + shortest(part);
    }
    return std::min(regex.kind == Kind::kRepetition ? bytes * regex.least : bytes,
                    kLongestName + 1);
}

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text), rest_(text) {}

    Regex parse() {
        Regex regex = parse_choice(0, 0);
        if (!rest_.empty()) {
            refuse("has a ) that nothing opens", "write \\) for the character itself");
        }
        return regex;
    }

private:
    [[noreturn]] void refuse(std::string_view fault, std::string hint) const {
        throw ecap::Error(fmt::format("--name: '{}' {}", text_, fault), std::move(hint));
    }

    bool take(std::string_view start) {
        const bool is_there = rest_.starts_with(start);
        rest_.remove_prefix(is_there ? start.size() : 0);
        return is_there;
    }

    unsigned char take_byte() {
        const unsigned char byte = rest_.front();
        rest_.remove_prefix(1);
        return byte;
    }

    // At least `bytes_before` of the name precede it.
    Regex parse_choice(size_t bytes_before, size_t depth) {
        Regex choice{.kind = Kind::kChoice};
        do {
            choice.parts.push_back(parse_sequence(bytes_before, depth));
        } while (take("|"));
        return choice;
    }

    Regex parse_sequence(size_t bytes, size_t depth) {
        const std::string_view from = rest_;
        Regex sequence;
        while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') {
            bytes += shortest(sequence.parts.emplace_back(parse_repetition(bytes, depth)));
        }
        if (sequence.parts.empty() && depth == 0) {
            refuse("has an empty alternative, which every name would match",
                   "remove the stray |; -a records the whole machine");
        }
        if (bytes > kLongestName) {
            refuse_length(from.substr(0, from.size() - rest_.size()));
        }
        return sequence;
    }

    [[noreturn]] void refuse_length(std::string_view alternative) const {
        const size_t anchor = alternative.starts_with('^');
        const bool is_plain = alternative.size() > anchor + kLongestName &&
                              alternative.find_first_of("\\[({*+?") == std::string_view::npos;
        refuse(fmt::format("needs more than the {} bytes that the kernel keeps of a name",
                           kLongestName),
               is_plain ? fmt::format("write '{}' in place of '{}'",
                                      alternative.substr(0, anchor + kLongestName), alternative)
                        : "match the start of the name, as `ps -e -o comm` shows it");
    }

    Regex parse_repetition(size_t bytes_before, size_t depth) {
        Regex regex = parse_atom(bytes_before, depth);
        while (!rest_.empty() && std::string_view("*+?{").find(rest_.front()) != rest_.npos) {
            check_depth(++depth);
            Regex repetition{.kind = Kind::kRepetition};
            const unsigned char sign = take_byte();
            std::tie(repetition.least, repetition.most) =
                sign == '{'
                    ? parse_bounds()
                    : std::pair<size_t, size_t>(sign == '+', sign == '?' ? 1 : Regex::kUnbounded);
            repetition.parts.push_back(std::move(regex));
            regex = std::move(repetition);
        }
        return regex;
    }

    void check_depth(size_t depth) const {
        if (depth > kDeepestNesting) {
            refuse("is nested too deeply", "write a simpler pattern");
        }
    }

    size_t take_count(size_t otherwise) {
        const char* end = std::from_chars(rest_.begin(), rest_.end(), otherwise).ptr;
        rest_.remove_prefix(end - rest_.begin());
        return otherwise;
    }

    std::pair<size_t, size_t> parse_bounds() {
        const bool is_empty = rest_.starts_with('}');
        const size_t least = take_count(0);
        const size_t most = take(",") ? take_count(Regex::kUnbounded) : least;
        if (is_empty || !take("}") || least > most || least > kMostRepetitions) {
            refuse("has a { that begins no count",
                   "write {2} or {1,3} to repeat, a|b for either, and \\{ for the character");
        }
        return {least, most};
    }

    Regex parse_atom(size_t bytes_before, size_t depth) {
        switch (const unsigned char byte = take_byte()) {
            case '(':
                return parse_group(bytes_before, depth + 1);
            case '[':
                return one_of(parse_bracket());
            case '\\':
                return one_of(parse_escape());
            case '.':
                return one_of(Bytes().set());
            case '^':
                return {.kind = Kind::kStart};
            case '$':
                return {.kind = Kind::kEnd};
            case '*':
            case '+':
            case '?':
            case '{':
                refuse(fmt::format("has a {:c} with nothing to repeat", static_cast<char>(byte)),
                       "it is a POSIX regular expression, not a glob, and may match anywhere in "
                       "a name: write nginx or ^php-fpm.*$");
            default:
                return one_of(Bytes().set(byte));
        }
    }

    Regex parse_group(size_t bytes_before, size_t depth) {
        check_depth(depth);
        Regex group = parse_choice(bytes_before, depth);
        if (!take(")")) {
            refuse("has a ( that is not closed", "write \\( for the character itself");
        }
        return group;
    }

    Bytes parse_escape() {
        if (rest_.empty()) {
            refuse("ends in a backslash", R"(write \\ for the character itself)");
        }
        const unsigned char byte = take_byte();
        const int letter = std::tolower(byte);
        if (letter == 'd' || letter == 's' || letter == 'w') {
            const Bytes bytes = letter == 'd'   ? bytes_where(::isdigit)
                                : letter == 's' ? bytes_where(::isspace)
                                                : bytes_where(::isalnum).set('_');
            return byte == letter ? bytes : ~bytes;
        }
        if (std::isalnum(byte) || byte == '<' || byte == '>') {
            refuse(fmt::format("has \\{:c}, which is not supported", static_cast<char>(byte)),
                   R"(there are \d, \s and \w, and ^ and $ for the ends of a name)");
        }
        return Bytes().set(byte);
    }

    Bytes parse_class() {
        for (const ByteClass& known : kClasses) {
            if (take(fmt::format("{}:]", known.name))) {
                return bytes_where(known.holds);
            }
        }
        refuse("names an unknown class", "write one such as [[:digit:]] or [[:alpha:]]");
    }

    Bytes parse_bracket() {
        const bool is_negated = take("^");
        Bytes bytes;
        // A ] that comes first stands for itself.
        do {
            if (rest_.empty()) {
                refuse("has a [ that is not closed", "write \\[ for the character itself");
            }
            if (take("[:")) {
                bytes |= parse_class();
                continue;
            }
            const unsigned char first = take_byte();
            const bool is_range = rest_.size() > 1 && !rest_.starts_with("-]") && take("-");
            const unsigned char last = is_range ? take_byte() : first;
            if (last < first) {
                refuse("has a range that runs backwards", "put a plain - last, as in [a-z_-]");
            }
            for (size_t byte = first; byte <= last; ++byte) {
                bytes.set(byte);
            }
        } while (!take("]"));
        return is_negated ? ~bytes : bytes;
    }

    std::string_view text_;
    std::string_view rest_;
};

}  // namespace

Regex parse_name_regex(std::string_view text) {
    return Parser(text).parse();
}

}  // namespace erecord
