// Reading files, and the text of those that the kernel writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"

namespace erecord {

// Like all else here, it notes a shortage.
ecap::UniqueFd open_file(const std::string& path, int flags);

// A whole file of unknown size, up to `most` bytes. Empty where it cannot be read; errno says why.
std::optional<std::string> read_file(const std::string& path, size_t most = 64 << 20);

// The rest of the line that starts with `key`, as in /proc/PID/status, without leading blanks.
std::string_view field_of(std::string_view text, std::string_view key);
// The number that `text` starts with, or 0.
uint64_t to_number(std::string_view text, int base = 10);

// The entries of a directory that are numbers, such as the pids in /proc.
std::vector<uint32_t> list_numbers(const std::string& directory);

std::string link_target(const std::string& path);

std::string_view without_leading_blanks(std::string_view text);

// Takes what comes before the first separator off the text, and the separator too.
std::string_view take_until(std::string_view& text, char separator);

}  // namespace erecord
