// conda-forge has no 3.15 without the GIL, but the headers of the usual build describe that too.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "record/stack/runtime/python/python_versions.h"
#include "tests/runtimes/support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

// Holds what marks a Python without the GIL, and the table of offsets that the headers give. It
// prints the offsets that this table lacks.
const std::string kPosing = R"(
#define Py_BUILD_CORE 1
#include <Python.h>

#include "internal/pycore_runtime.h"

const unsigned long Py_Version = PY_VERSION_HEX;
_Py_DebugOffsets offsets __asm__("_PyRuntime") = _Py_DebugOffsets_INIT(_Py_Debug_Cookie);

void marks_python(void) __asm__("PyEval_EvalFrameEx");
void marks_python(void) {}

void marks_free_threading(void) __asm__("_Py_DecRefShared");
void marks_free_threading(void) {}

int main(void) {
    const PyASCIIObject text = {.state.kind = 1};
    unsigned state = 0;
    memcpy(&state, &text.state, sizeof(state));
    printf("%zu %zu %zu %d\n", offsetof(PyObject, ob_type) - sizeof(Py_ssize_t),
           offsetof(PyCodeObject, co_version), offsetof(PyCodeObject, _co_firsttraceable),
           __builtin_ctz(state));
    // Long enough for the recorder to look at this file.
    usleep(200000);
    return 0;
}
)";

class PythonOffsets : public RuntimeTest {
protected:
    void SetUp() override {
        RuntimeTest::SetUp();
        const std::vector<Installation> all = find_installations("python");
        const auto found = std::ranges::find(all, "python_3_15", &Installation::label);
        if (found == all.end()) {
            GTEST_SKIP() << "SKIPPED: ./dev test-interpreters has Python 3.15";
        }
        python_ = found->program;
    }

    Outcome record_posing(const std::string& compiler_options) const {
        sandbox_.write("posing.c", kPosing);
        return run(fmt::format(R"sh(
            headers=$({} -c 'import sysconfig; print(sysconfig.get_path("include"))')
            cc -rdynamic {} -I$headers -I$headers/internal/mimalloc -o posing posing.c
            erecord -- ./posing)sh",
                               python_, compiler_options));
    }

private:
    std::string python_;
};

TEST_F(PythonOffsets, WithoutTheGilAreThoseOfTheHeaders) {
    const erecord::PythonVersion& row = *erecord::find_python_version(15, true);
    const Outcome outcome = record_posing("-DPy_GIL_DISABLED");
    EXPECT_EQ(outcome.out,
              fmt::format("{} {} {} {}\n", row.layout.longer_head_bytes, row.layout.code_version,
                          row.code_first_traceable, row.layout.text_kind_bit));
    EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("only native frames")));
}

TEST_F(PythonOffsets, ThatDifferFromTheFilesOwnAreNotUsed) {
    EXPECT_THAT(record_posing("").err,
                HasSubstr("posing is a Python 3.15t with an unknown layout"));
}

}  // namespace
}  // namespace test
