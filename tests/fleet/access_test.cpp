#include "tests/fleet/fleet_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class FleetAccess : public FleetTest {
protected:
    void SetUp() override {
        FleetTest::SetUp();
        if (!IsSkipped()) {
            save(checkout_on_host(1), "box1");
        }
    }

    void expect_refusal(const std::string& script, int status, const std::string& text) const {
        EXPECT_TRUE(fails(script, status, text));
        EXPECT_THAT(run(script).err, AllOf(Not(HasSubstr("sesame")), Not(HasSubstr("reader"))));
    }
};

TEST_F(FleetAccess, TakesCredentialsFromTheEnvironmentOrNetrcAndShowsNone) {
    push();
    must(
        "export READER_PASSWORD=sesame:1\n"
        "for shard in 1 2; do stop_shard $shard KILL; start_shard $shard; done");
    const std::string reader = "CLICKHOUSE_USER=reader CLICKHOUSE_PASSWORD=sesame:1 ";
    EXPECT_EQ(must(reader + "ereport folded --comm shop --db $DB"),
              must("ereport folded --comm shop captures"));
    expect_refusal(reader + "ereport fleet push --again captures --db $DB", 1, "does not let");
    expect_refusal("CLICKHOUSE_USER=reader CLICKHOUSE_PASSWORD=sesame:2 ereport --db $DB", 1,
                   "refused the user or the password");
    expect_refusal("CLICKHOUSE_USER=sesame ereport --db $DB", 1, "refused the user");
    expect_refusal("ereport --db http://reader:sesame@${DB#http://}", 2, "holds credentials");
    expect_refusal("ereport --db \"$DB/?user=reader&password=sesame\"", 2, "holds credentials");

    sandbox_.write("netrc", "machine 127.0.0.1 login reader password sesame:1\n");
    expect_same({"folded"});
    expect_refusal("ereport fleet push --again captures --db $DB", 1, "does not let");
    sandbox_.write("netrc", "machine 127.0.0.1 login reader password sesame:2\n");
    expect_refusal("ereport --db $DB", 1, "refused the user or the password");
}

TEST_F(FleetAccess, VerifiesTls) {
    must(R"(mkdir shard3
        openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=fleet \
            -addext subjectAltName=IP:127.0.0.1 -keyout shard3/key.pem -out shard3/certificate.pem
        start_shard 3)");
    EXPECT_TRUE(fails("ereport fleet init --db $(<shard3/url)", 1, "CURL_CA_BUNDLE"));
    const std::string trust = "export CURL_CA_BUNDLE=shard3/certificate.pem; url=$(<shard3/url)\n";
    EXPECT_TRUE(
        fails(trust + "ereport fleet init --db ${url/127.0.0.1/localhost}", 1, "localhost"));
    must(trust + R"(ereport fleet init --db $url; ereport fleet push captures --db $url
        cmp <(ereport folded captures) <(ereport folded --db $url))");

    must(trust + "ereport fleet init --db $url?database=mixed --db $DB?database=mixed");
    EXPECT_TRUE(fails(trust + "ereport --db $url?database=mixed", 1, "without TLS"));
}

TEST_F(FleetAccess, RefusesWhatIsNoClickHouse) {
    for (const char* url : {"captures", "file:///dev/null", "ftp://127.0.0.1:1"}) {
        EXPECT_TRUE(fails(std::string("ereport --db ") + url, 2, "no http"));
    }
    EXPECT_TRUE(fails("ereport --db \"$DB?database=a;b\"", 2, "database=NAME"));
    EXPECT_TRUE(fails(R"(
        python3 -u -m http.server -b 127.0.0.1 0 >log 2>&1 &
        await grep 'port [0-9]' log
        ereport --db $(grep -om1 'http://[0-9.:]*' log))",
                      1, "HTTP status 501"));
}

}  // namespace
}  // namespace test
