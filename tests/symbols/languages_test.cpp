#include <fmt/format.h>

#include <set>
#include <sstream>

#include "format/elf/source_names.h"
#include "tests/support/recording.h"
#include "tests/symbols/fixture.h"

namespace test {
namespace {

using ecap::Language;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

class Languages : public SymbolsTest {
protected:
    // The names that the functions of `app` are shown by, of those whose symbols match.
    std::set<std::string> shown(const std::string& symbols) const {
        std::istringstream lines(must(fmt::format(
            R"(nm app | awk '$2 ~ /[tT]/ && $3 ~ /{}/ {{ print $1 }}' |
                   ereport symbolize -e app --no-inline | sed -E 's/^[^ ]+ //; s/ at .*//')",
            symbols)));
        std::set<std::string> names;
        for (std::string name; std::getline(lines, name);) {
            names.insert(name);
        }
        return names;
    }

    void write_lookalikes() const {
        sandbox_.write("alike.c", R"(
            void uv__run(void) {} void __alike_MOD_f(void) {} void camlAlike__f_1(void) {}
            void _ada_alike(void) {} void ALIKE_$$_F(void) {})");
    }
    static auto are_the_lookalikes() {
        return ElementsAre("ALIKE_$$_F", "__alike_MOD_f", "_ada_alike", "camlAlike__f_1",
                           "uv__run");
    }
    static constexpr const char* kLookalikes = "uv__run|[aA]like|ALIKE";
};

TEST_F(Languages, Fortran) {
    REQUIRE(has_program("gfortran"), "gfortran");
    write_lookalikes();
    must("gfortran -g $P/weather.f90 alike.c -o app");
    EXPECT_THAT(shown("drift|settle|MAIN"), ElementsAre("clouds::drift", "settle", "weather"));
    EXPECT_THAT(shown(kLookalikes), are_the_lookalikes());
    must("strip -g app");
    EXPECT_THAT(shown("drift"), ElementsAre("clouds::drift"));
}

TEST_F(Languages, Ada) {
    REQUIRE(has_program("gnatmake"), "gnat");
    write_lookalikes();
    for (const std::string flags : {"-g", ""}) {
        must("gcc -c alike.c; gnatmake -f -q $P/till.adb -o app " + flags + " -largs alike.o");
        EXPECT_THAT(shown("till"), IsSupersetOf({"till", "till.cart.\"+\"", "till.cart.add"}))
            << flags;
        EXPECT_THAT(shown("cart__add"), ElementsAre("till.cart.add"));
        EXPECT_THAT(shown(kLookalikes), are_the_lookalikes());
    }
}

TEST_F(Languages, Ocaml) {
    REQUIRE(has_program("ocamlopt"), "ocaml-nox");
    for (const std::string flags : {"-g", ""}) {
        must("cp $P/ledger.ml . && ocamlopt -inline 0 ledger.ml -o app " + flags);
        EXPECT_THAT(shown("camlLedger.*(_[0-9]+|entry)$"),
                    ElementsAre("Ledger.+!", "Ledger.entry", ::testing::StartsWith("Ledger.fun_"),
                                "Ledger.sum__all"));
        EXPECT_THAT(shown("List(__|[.])fold_left_[0-9]"), IsSupersetOf({"Stdlib.List.fold_left"}));
        EXPECT_THAT(shown("^caml_main$"), ElementsAre("caml_main"));
    }
}

TEST_F(Languages, Pascal) {
    REQUIRE(has_program("fpc"), "fp-compiler");
    must("cp $P/stock.pas . && fpc -gw stock.pas -oapp");
    EXPECT_THAT(shown("^P.STOCK"),
                ElementsAre("STOCK.AUDIT", "STOCK.TSHELF.COUNT", "STOCK.TSHELF.COUNT.TWICE"));
    EXPECT_THAT(shown("TOBJECT.*_CREATE"), ElementsAre("SYSTEM.TOBJECT.CREATE"));
}

TEST_F(Languages, ACNameThatLooksLikeTheirsStays) {
    write_lookalikes();
    for (const std::string flags : {"-g", ""}) {
        must("gcc -shared alike.c -o app " + flags);
        EXPECT_THAT(shown(kLookalikes), are_the_lookalikes()) << flags;
    }
}

TEST(SourceName, ReadsRarerForms) {
    EXPECT_EQ(source_name("__sky_MOD_rain._omp_fn.0.cold", Language::kFortran),
              "sky::rain._omp_fn.0");
    EXPECT_EQ(source_name("shop__cart__add__2@plt", Language::kAda), "shop.cart.add@plt");
    EXPECT_EQ(source_name("shop__clerkTK__serveXb.3", Language::kAda), "shop.clerk.serve");
    EXPECT_EQ(source_name("shop___elabb", Language::kAda), "shop'Elab_Body");
    EXPECT_EQ(source_name("camlStdlib__List.map_482", Language::kOcaml), "Stdlib.List.map");
    EXPECT_EQ(source_name("SYSTEM_$$_$assign$WORD$$VARIANT", Language::kPascal), "SYSTEM.assign");
}

using EmbeddedLanguages = RecorderTest;

TEST_F(EmbeddedLanguages, AreReadableWithoutTheBinary) {
    REQUIRE(has_program("gfortran"), "gfortran");
    const Recording recording = record(R"(
        gfortran "$SRC/tests/symbols/programs/weather.f90" -o app
        erecord -F 999 --embed-symbols -- ./app && rm app)");
    EXPECT_GT(recording.count(";clouds::drift$"), 20) << recording.show();
}

}  // namespace
}  // namespace test
