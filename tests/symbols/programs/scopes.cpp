#include "inner.h"

namespace ns {

template <typename Value>
struct Parser {
    __attribute__((noinline)) void next(Value step, const char* text);
};

namespace {
struct Hidden {
    __attribute__((always_inline)) static void peek() { MARK(hidden); }
};
}  // namespace

template <typename Value>
void Parser<Value>::next(Value, const char*) {
    const auto each = []() __attribute__((always_inline)) {
        Hidden::peek();
    };
    each();
}

}  // namespace ns

int main() {
    ns::Parser<int>().next(1, "");
}
