// operators MODE [GATE]: allocates with C++'s operators. GATE is as for heap.c.

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <vector>

#define SITE extern "C" __attribute__((noinline, noclone))

namespace {

void* volatile last;
volatile size_t too_much = size_t{1} << 60;
int handled = 0;

template <size_t kBytes, size_t kAlignment = 8>
struct alignas(kAlignment) Block {
    char bytes[kBytes];
};

template <typename Object>
Object* used(Object* object) {
    last = object;
    return object;
}

void await_file(const char* name) {
    while (::access(name, F_OK) != 0) {
        ::usleep(5000);
    }
}

}  // namespace

// Each keeps one of two blocks.
SITE void by_new() {
    used(new Block<1000>);
    delete used(new Block<1000>);
}

SITE void by_new_array() {
    used(new char[2000]);
    delete[] used(new char[2000]);
}

SITE void by_new_nothrow() {
    used(new (std::nothrow) Block<3000>);
    delete used(new (std::nothrow) Block<3000>);
}

SITE void by_new_aligned() {
    used(new Block<4096, 128>);
    delete used(new Block<4096, 128>);
}

SITE void throws() {
    std::set_new_handler([] {
        ++handled;
        std::set_new_handler(nullptr);
    });
    int caught = 0;
    for (int i = 0; i < 20; ++i) {
        try {
            used(new char[too_much]);
        } catch (const std::bad_alloc&) {
            ++caught;
        }
    }
    std::printf("%d %d %d\n", handled, caught, !used(new (std::nothrow) char[too_much]));
    std::fflush(stdout);
}

// The work of an ordinary program, with sites of many sizes.
SITE void index_words() {
    for (int round = 0; round < 12; ++round) {
        std::map<std::string, std::vector<int>> places;
        std::vector<std::unique_ptr<Block<72>>> records;
        for (int line = 0; line < 20000; ++line) {
            places[std::string(20 + line % 40, 'w') + std::to_string(line % 3001)].push_back(line);
            records.push_back(std::make_unique<Block<72>>());
        }
    }
}

int main(int count, char** words) {
    if (count > 2) {
        std::ofstream("ready").put('\n');
        await_file(words[2]);
        delete[] used(new char[64 << 10]);
    }
    if (std::string(words[1]) == "index") {
        index_words();
    } else {
        if (std::string(words[1]) == "throws") {
            throws();
        }
        by_new();
        by_new_array();
        by_new_nothrow();
        by_new_aligned();
    }
    if (count > 2) {
        std::ofstream("done").put('\n');
        await_file("end");
    }
}
