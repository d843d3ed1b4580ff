#include <cstdlib>
#include <map>

#include "report/annotate/module_code.h"
#include "tests/annotate/annotate_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// Releases word a few instructions differently, so both sides are of one.
constexpr const char* kLibrary = "libLLVM.so.19.1";

// Lines of address, length and text, and with `with_names` what a jump or a call goes to.
std::string objdump(const std::string& arguments, bool with_names) {
    return "llvm-objdump-19 -dz --debug-file-directory=. " + arguments + R"( | awk -v names=)" +
           (with_names ? "1" : "0") +
           R"( '
        /^ *[0-9a-f]+: / {
            tab = index($0, "\t"); bytes = substr($0, 1, tab); $0 = "0x" $1 substr($0, tab)
            sub(/.*:/, "", bytes); gsub(/[ \t]/, "", bytes)
            sub(/:/, " " length(bytes) / 2); sub(/ +(# |\/\/ ).*/, "")
            if (!names || $3 !~ /^(j|call|b|cb|tb)/) sub(/ <[^u].*| <u[^n].*| <un[^k].*/, "")
            $1 = $1; print
        }')";
}

// By itself it would go on into the padding after a function.
std::string only_function(const std::string& function) {
    return "--disassemble-symbols=" + function +
           " hot --stop-address=$(($(nm -S hot | awk '$4 == \"" + function +
           R"(" { print "0x" $1 " + 0x" $2 }')" + ")))";
}

class AnnotateEachCpu : public Annotate, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(, AnnotateEachCpu,
                         ::testing::Values("x86_64-linux-gnu -march=skylake-avx512",
                                           "aarch64-linux-gnu -march=armv8.2-a+sve"),
                         [](const auto& target) {
                             return target.param.substr(0, target.param.find('-'));
                         });

TEST_P(AnnotateEachCpu, InstructionsEqualThoseOfLlvmObjdump) {
    prepare("clang -fPIC -shared -nostdlib -fuse-ld=lld -Wl,-Bsymbolic --target=" + GetParam());
    const auto ours = [&](const std::string& arguments) {
        return must(std::string("EREPORT_LIBLLVM=") + kLibrary + " ereport annotate --json " +
                    arguments + R"jq( |
            jq -r '.functions[0].instructions[] | "\(.address) \(.size) \(.text)" +
                if .target and (.text | test("^(j|call|b|cb|tb).* 0x[0-9a-f]+$")) then " <\(.target_name)>" else "" end')jq");
    };
    for (const std::string function : {"work", "helper", "main"}) {
        const std::string wanted = only_function(function);
        EXPECT_EQ(ours(function + " --asm"), must(objdump(wanted, true)));
        if (GetParam().starts_with("x86")) {
            EXPECT_EQ(ours(function + " --intel"), must(objdump("-M intel " + wanted, true)));
        }
    }
    const std::string text = words("ereport annotate work --asm");
    EXPECT_THAT(text, ContainsRegex("\n30.0% [0-9a-f]+ (callq|bl) 0x[0-9a-f]+ <helper>\n"));
    EXPECT_THAT(text, ContainsRegex("\n10.0% [0-9a-f]+ (callq|blr) [^\n]*sampled: helper\n"));
    EXPECT_THAT(text, ContainsRegex("the division mix, mix.h:4\n50.0% 50.0% "));
    EXPECT_THAT(text, AllOf(HasSubstr("<clock@plt>"), HasSubstr("↑ <work+0x"), HasSubstr(">")));
}

// ANNOTATE_BINARY names another file, of either CPU.
TEST_F(Annotate, EachFunctionOfTheCLibraryEqualsThatOfLlvmObjdump) {
    const char* other = std::getenv("ANNOTATE_BINARY");
    const std::string binary =
        other ? other : split(must("realpath $(cc -print-file-name=libc.so.6)"), '\n')[0];
    REQUIRE(other || std::filesystem::exists(
                         ecap::system_debug_path(module_of(binary).identity.build_id)),
            "libc6-dbg");
    ::setenv("EREPORT_LIBLLVM", kLibrary, 1);
    ereport::FileFinder finder({});
    ereport::ModuleCode code({.recorded = module_of(binary)}, finder, false);
    ::unsetenv("EREPORT_LIBLLVM");
    ASSERT_FALSE(code.problem()) << code.problem()->message;
    std::map<uint64_t, ereport::Instruction> ours;
    size_t compared = 0, different = 0;
    for (const std::string& theirs : split(must(objdump("-j .text " + binary, false)), '\n')) {
        const uint64_t address = std::stoull(theirs, nullptr, 16);
        if (ours.empty() || address >= ours.rbegin()->first + ours.rbegin()->second.size) {
            const auto span = code.span_at(address);
            if (!span) {
                continue;  // padding
            }
            ours.clear();
            for (ereport::Instruction& instruction : code.decode(*span)) {
                ours[instruction.address] = std::move(instruction);
            }
        }
        const ereport::Instruction& found = ours[address];
        const std::string text = std::to_string(found.size) + ' ' + found.text;
        ++compared;
        if (text != theirs.substr(theirs.find(' ') + 1) && ++different <= 10) {
            ADD_FAILURE() << "theirs: " << theirs << "\nours: " << text;
        }
    }
    std::printf("%zu of %zu instructions differ\n", different, compared);
    EXPECT_GT(compared, 100'000);
}

TEST_F(Annotate, AColdPartIsListedAndCallsThroughTheGotAreNamed) {
    prepare("gcc -fno-plt -freorder-blocks-and-partition");
    const std::string text = words("ereport annotate work.cold --asm");
    EXPECT_THAT(
        text, ContainsRegex(
                  "Instructions of work\n.*<work.cold>.*Instructions of work.cold\n.*<complain>"));
    if (must("uname -m") == "x86_64\n") {
        EXPECT_THAT(text, AllOf(HasSubstr("(%rip) <clock@got>"), HasSubstr("(%rip) <sink>")));
    }
}

TEST_F(Annotate, InstructionsComeOnlyFromTheRecordedBuild) {
    prepare();
    must("mkdir kept && objcopy --only-keep-debug hot kept/hot.debug && strip hot -o stripped");
    must("clang -O1 -g src/hot.c -o hot");
    EXPECT_THAT(must("ereport annotate work --asm -s kept 2>err"),
                AllOf(HasSubstr("the direct call"), Not(HasSubstr("Instructions"))));
    EXPECT_THAT(read("err"), HasSubstr("hot.debug is a debug file, which holds no code"));
    EXPECT_EQ(json("work --asm -s kept -s stripped", "[.functions[0].instructions[].total] | add"),
              "100\n");
    must("ereport pack -s kept profile.ecap -o packed.ecap");
    EXPECT_THAT(run("ereport annotate work --asm packed.ecap").err, HasSubstr("is another build"));
}

TEST_F(Annotate, AStrippedFunctionIsKnownByItsAddressAndHasInstructionsUnasked) {
    prepare();
    must("strip hot");
    const std::string name = split(must("ereport top --json | jq -r '.rows[0].name'"), '\n')[0];
    EXPECT_EQ(json(name, ".functions[0].instructions | [map(.self), map(.total)] | map(add)"),
              "[60,100]\n");
}

TEST_F(Annotate, OnlyInstructionsNeedLlvm) {
    prepare();
    EXPECT_THAT(must("EREPORT_LIBLLVM=absent.so ereport annotate work"),
                HasSubstr("the direct call"));
    const Outcome outcome = run("EREPORT_LIBLLVM=absent.so ereport annotate work --asm");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("hint: install LLVM 15 or later"));
}

}  // namespace
}  // namespace test
