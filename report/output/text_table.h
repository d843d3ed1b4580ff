#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "report/output/output_file.h"

namespace ereport {

// What an output can show. All zero where it is no terminal.
struct Screen {
    size_t columns = 0;
    size_t rows = 0;
    bool has_colour = false;

    static Screen of(int fd);
};

enum class Style { kPlain, kBold, kDim, kRed, kYellow, kGreen, kBlue };

std::string styled(std::string_view text, Style style, const Screen& screen);

// Shortened in the middle, where it is wider than `columns`. 0 is no limit.
std::string fitted(std::string_view text, size_t columns);

// Aligned columns. On a terminal the text columns shrink to fit; elsewhere nothing is cut.
class TextTable {
public:
    struct Column {
        std::string title;
        bool is_number = false;
    };
    struct Cell {
        std::string text;
        Style style = Style::kPlain;
    };

    explicit TextTable(std::vector<Column> columns);
    void add(std::vector<Cell> row);
    void write(OutputFile& output, const Screen& screen) const;

private:
    std::vector<size_t> widths(const Screen& screen) const;

    std::vector<Column> columns_;
    std::vector<std::vector<Cell>> rows_;
};

}  // namespace ereport
