#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace erecord {

// Zeros that take only address space until they are used. Throws bad_alloc.
class UntouchedMemory {
public:
    explicit UntouchedMemory(size_t bytes)
        : bytes_(bytes),
          start_(
              ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (start_ == MAP_FAILED) {
            throw std::bad_alloc();
        }
    }
    UntouchedMemory(const UntouchedMemory&) = delete;
    UntouchedMemory& operator=(const UntouchedMemory&) = delete;
    ~UntouchedMemory() { ::munmap(start_, bytes_); }

    template <typename Value>
    Value* as() const {
        return static_cast<Value*>(start_);
    }

private:
    size_t bytes_;
    void* start_;
};

}  // namespace erecord
