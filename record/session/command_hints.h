#pragma once

#include <string>
#include <vector>

namespace erecord {

// The file that a command's first word runs. Empty where there is none.
std::string find_program(const std::string& word);

// A command's words, and the "#!" line of its program if that is a script: all that tells in
// advance what it will run.
std::string words_of_command(const std::vector<std::string>& command);

}  // namespace erecord
