#include "report/output/text_table.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <numeric>
#include <utility>

namespace ereport {
namespace {

constexpr std::string_view kGap = "  ";

struct Character {
    size_t bytes = 1;
    size_t columns = 1;
};

// Names are UTF-8 whatever the user's locale is.
Character first_character(std::string_view text) {
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (static_cast<unsigned char>(text.front()) < 0x80) {
        return {};
    }
    const locale_t before = ::uselocale(utf8);
    wchar_t wide = 0;
    std::mbstate_t state{};
    const size_t bytes = std::mbrtowc(&wide, text.data(), text.size(), &state);
    const int columns = ::wcwidth(wide);
    ::uselocale(before);
    return bytes > text.size() ? Character{} : Character{bytes, columns < 0 ? 1U : columns};
}

// The longest start of `text` that is at most `columns` wide.
Character start_within(std::string_view text, size_t columns) {
    Character start{0, 0};
    while (start.bytes < text.size()) {
        const Character next = first_character(text.substr(start.bytes));
        if (start.columns + next.columns > columns) {
            break;
        }
        start = {start.bytes + next.bytes, start.columns + next.columns};
    }
    return start;
}

size_t width_of(std::string_view text) {
    return start_within(text, SIZE_MAX).columns;
}

size_t size_or(size_t reported, const char* variable, size_t usual) {
    const char* value = std::getenv(variable);
    const size_t asked = value ? std::strtoul(value, nullptr, 10) : 0;
    return reported > 0 ? reported : asked > 0 ? asked : usual;
}

}  // namespace

Screen Screen::of(int fd) {
    winsize size{};
    if (::ioctl(fd, TIOCGWINSZ, &size) != 0) {
        return {};
    }
    const char* no_colour = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return {size_or(size.ws_col, "COLUMNS", 80), size_or(size.ws_row, "LINES", 24),
            !(no_colour && *no_colour) && !(terminal && std::string_view(terminal) == "dumb")};
}

std::string styled(std::string_view text, Style style, const Screen& screen) {
    constexpr int kCodes[] = {0, 1, 2, 31, 33, 32, 34};
    if (style == Style::kPlain || !screen.has_colour) {
        return std::string(text);
    }
    return fmt::format("\033[{}m{}\033[0m", kCodes[static_cast<size_t>(style)], text);
}

std::string fitted(std::string_view text, size_t columns) {
    constexpr std::string_view kDots = "..";
    const size_t width = width_of(text);
    if (columns == 0 || width <= columns) {
        return std::string(text);
    }
    const size_t room = columns - std::min(columns, kDots.size());
    const Character head = start_within(text, room / 2);
    // Up to and including the first character that would still be too much.
    std::string_view tail =
        text.substr(start_within(text, width - (room - head.columns) - 1).bytes);
    tail.remove_prefix(first_character(tail).bytes);
    return fmt::format("{}{}{}", text.substr(0, head.bytes), kDots, tail);
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
    for (const Column& column : columns_) {
        rows_.front().push_back({column.title, Style::kBold});
    }
}

void TextTable::add(std::vector<Cell> row) {
    row.resize(columns_.size());
    rows_.push_back(std::move(row));
}

std::vector<size_t> TextTable::widths(const Screen& screen) const {
    // Off a terminal, one long name pushes its own row along instead of widening all of them.
    constexpr size_t kWidestPadding = 56;
    constexpr size_t kNarrowest = 6;
    std::vector<size_t> widths(columns_.size());
    for (const std::vector<Cell>& row : rows_) {
        for (size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::clamp(width_of(row[i].text), widths[i],
                                   screen.columns > 0 ? screen.columns : kWidestPadding);
        }
    }
    size_t total = std::reduce(widths.begin(), widths.end(), kGap.size() * (widths.size() - 1));
    for (; screen.columns > 0 && total > screen.columns; --total) {
        // The last column says least, so it yields as if it were twice as wide.
        size_t widest = 0;
        size_t most = 0;
        for (size_t i = 0; i < widths.size(); ++i) {
            const size_t claim = widths[i] * (i + 1 == widths.size() ? 2 : 1);
            if (!columns_[i].is_number && widths[i] > kNarrowest && claim > most) {
                widest = i;
                most = claim;
            }
        }
        widths[widest] -= most > 0 ? 1 : 0;
    }
    return widths;
}

void TextTable::write(OutputFile& output, const Screen& screen) const {
    const std::vector<size_t> column_widths = widths(screen);
    for (const std::vector<Cell>& row : rows_) {
        std::string line;
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string text = fitted(row[i].text, screen.columns > 0 ? column_widths[i] : 0);
            const std::string padding(column_widths[i] - std::min(column_widths[i], width_of(text)),
                                      ' ');
            const std::string shown = text.empty() ? text : styled(text, row[i].style, screen);
            line += columns_[i].is_number ? padding + shown : shown + padding;
            line += kGap;
        }
        line.erase(line.find_last_not_of(' ') + 1);
        output.write(line + '\n');
    }
}

}  // namespace ereport
