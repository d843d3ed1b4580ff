#include "report/output/json_writer.h"

#include <utility>

namespace ereport {

void JsonWriter::begin(std::string_view key) {
    if (!std::exchange(is_first_, false)) {
        output_.write(",");
    }
    if (!key.empty()) {
        write_text(key);
        output_.write(":");
    }
}

void JsonWriter::write_text(std::string_view text) {
    std::string quoted = "\"";
    for (const char byte : text) {
        if (byte == '"' || byte == '\\' || byte == '<') {
            quoted += fmt::format("\\u{:04x}", static_cast<int>(byte));
        } else {
            quoted += byte;
        }
    }
    output_.write(quoted += '"');
}

}  // namespace ereport
