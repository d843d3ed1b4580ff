#pragma once

#include <cstddef>
#include <string>

namespace ereport {

// A shared library that is loaded only by the runs that need it, and then stays.
class LateLibrary {
public:
    explicit LateLibrary(const char* soname);

    bool is_loaded() const { return handle_ != nullptr; }
    const std::string& problem() const { return problem_; }

    template <typename Pointer>
    Pointer find(const char* name) const {
        return reinterpret_cast<Pointer>(find_address(name));
    }

private:
    void* find_address(const char* name) const;

    void* handle_;
    std::string problem_;
};

// For a library's failure that does not tell its cause: throws Shortage unless `bytes` of memory
// and a few descriptors are to be had.
void throw_if_short_of_room(const std::string& what, size_t bytes);

}  // namespace ereport
