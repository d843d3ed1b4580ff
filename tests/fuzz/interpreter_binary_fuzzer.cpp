#include "record/runtime/interpreter_binary.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    test::InputElf input(data, size);
    if (input.get()) {
        const auto found = erecord::find_interpreter(ecap::ElfView(input.get()));
        test::expect(!found || !found->name.empty());
    }
    return 0;
}
