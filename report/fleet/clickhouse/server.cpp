#include "report/fleet/clickhouse/server.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <utility>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/fleet/clickhouse/curl.h"

namespace ereport::fleet {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kGreetingSeconds = 20;
constexpr long kQuerySeconds = 1800;
constexpr long kOk = 200;
constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kMostQueryBytes = size_t{100} << 10;
constexpr size_t kMostComplaintBytes = 400;

// Null where it is unset or empty.
const char* variable(const char* name) {
    const char* value = std::getenv(name);
    return value && *value ? value : nullptr;
}

// ClickHouse's own words for these would name the user.
bool is_about_credentials(long status, std::string_view complaint) {
    constexpr long kUnauthorized = 401;
    constexpr std::string_view kCodes[] = {"Code: 192", "Code: 193", "Code: 194", "Code: 195",
                                           "Code: 516"};
    return status == kUnauthorized ||
           std::ranges::any_of(kCodes, [&](auto code) { return complaint.starts_with(code); });
}

bool is_about_rights(std::string_view complaint) {
    return complaint.starts_with("Code: 164") || complaint.starts_with("Code: 497");
}

}  // namespace

class Server::Request {
public:
    Request(Server& server, const Consumer& consume)
        : server_(server), handle_(server.handle_.get()), consume_(consume) {
        curl_.easy_reset(handle_);
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_TCP_KEEPALIVE, 1L);
        set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
        set(CURLOPT_TIMEOUT, server.is_in_database_ ? kQuerySeconds : kGreetingSeconds);
        set(CURLOPT_ERRORBUFFER, problem_);
        set(CURLOPT_WRITEFUNCTION, &on_bytes);
        set(CURLOPT_WRITEDATA, this);
        set(CURLOPT_HTTPHEADER, headers_.get());
        set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
        set(CURLOPT_NETRC_FILE, variable("NETRC"));
        const char* user = variable("CLICKHOUSE_USER");
        const char* password = variable("CLICKHOUSE_PASSWORD");
        if (user || password) {
            set(CURLOPT_USERNAME, user ? user : "default");
        }
        if (password) {
            set(CURLOPT_NETRC, long{CURL_NETRC_IGNORED});
            set(CURLOPT_PASSWORD, password);
        }
        if (const char* certificates = variable("CURL_CA_BUNDLE")) {
            set(CURLOPT_CAINFO, certificates);
        }
        // Otherwise a query that fails late has already been answered with 200.
        url_ = server.address_.base + "?wait_end_of_query=1";
        if (server.is_in_database_) {
            add_parameter("database", server.address_.database);
        }
    }

    void add_parameter(std::string_view key, const std::string& value) {
        const std::unique_ptr<char, decltype(curl_.free)> escaped(
            curl_.easy_escape(handle_, value.data(), static_cast<int>(value.size())), curl_.free);
        url_ += fmt::format("&{}={}", key, escaped.get());
    }

    void set_body(std::string_view bytes) {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(bytes.size()));
        set(CURLOPT_POSTFIELDS, bytes.data());
    }

    void add_to_form(const char* name, std::string_view bytes, bool is_file) {
        curl_mimepart* part = curl_.mime_addpart(form_.get());
        curl_.mime_name(part, name);
        curl_.mime_filename(part, is_file ? name : nullptr);
        curl_.mime_data(part, bytes.data(), bytes.size());
        set(CURLOPT_MIMEPOST, form_.get());
    }

    // libcurl sends a request again where a connection that it kept dies without an answer.
    void send_only_once() { set(CURLOPT_FRESH_CONNECT, 1L); }

    void perform() {
        set(CURLOPT_URL, url_.c_str());
        const CURLcode result = curl_.easy_perform(handle_);
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        if (status() != kOk && !pending_.empty()) {
            throw refusal();
        }
        if (result != CURLE_OK) {
            throw ecap::Error(
                fmt::format("no answer from {}: {}", server_.name_,
                            problem_[0] ? problem_ : curl_.easy_strerror(result)),
                result == CURLE_PEER_FAILED_VERIFICATION
                    ? "to trust an authority of your own, set CURL_CA_BUNDLE to its certificate"
                    : "check that ClickHouse runs there, and that this is its HTTP or HTTPS port");
        }
        if (status() != kOk) {
            throw refusal();
        }
        if (consume_(pending_) != pending_.size()) {
            throw ecap::Error(server_.name_ + " does not answer as ClickHouse does",
                              "check the URL, and any proxy on the way");
        }
    }

private:
    template <typename Value>
    void set(CURLoption option, Value value) {
        curl_.easy_setopt(handle_, option, value);
    }

    long status() const {
        long code = 0;
        curl_.easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
        return code;
    }

    static size_t on_bytes(char* bytes, size_t /*unit*/, size_t size, void* self) {
        Request& request = *static_cast<Request*>(self);
        try {
            return request.take({bytes, size}) ? size : 0;
        } catch (...) {
            request.failure_ = std::current_exception();
            return 0;
        }
    }

    bool take(std::string_view bytes) {
        server_.received_bytes_ += bytes.size();
        pending_ += bytes;
        if (pending_.size() < next_look_) {
            return true;
        }
        if (status() != kOk) {
            return false;
        }
        pending_.erase(0, consume_(pending_));
        next_look_ = kPieceBytes + 2 * pending_.size();
        return true;
    }

    ecap::Error refusal() const {
        const std::string& name = server_.name_;
        if (is_about_credentials(status(), pending_)) {
            return ecap::Error(
                name + " refused the user or the password",
                "set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or add it to ~/.netrc");
        }
        if (is_about_rights(pending_)) {
            return ecap::Error(name + " does not let this user do that",
                               "init, push and prune need a user that may write");
        }
        if (!pending_.starts_with("Code: ")) {
            return ecap::Error(fmt::format("{} answered with HTTP status {}", name, status()),
                               "check that this is ClickHouse's HTTP port, which is mostly 8123");
        }
        return ecap::Error(fmt::format("{} failed: {}", name,
                                       ecap::printable(pending_.substr(
                                           0, std::min(pending_.find('\n'), kMostComplaintBytes)))),
                           "the server's log has more");
    }

    const Curl& curl_ = Curl::get();
    Server& server_;
    CURL* handle_;
    const Consumer& consume_;
    // No round trip for leave to send.
    std::unique_ptr<curl_slist, decltype(curl_.slist_free_all)> headers_{
        curl_.slist_append(nullptr, "Expect:"), curl_.slist_free_all};
    std::unique_ptr<curl_mime, decltype(curl_.mime_free)> form_{curl_.mime_init(handle_),
                                                                curl_.mime_free};
    std::string url_;
    std::string pending_;
    size_t next_look_ = kPieceBytes;
    std::exception_ptr failure_;
    char problem_[CURL_ERROR_SIZE] = {};
};

Server::Server(Address address)
    : address_(std::move(address)),
      name_(address_.url()),
      handle_(Curl::get().easy_init(), Curl::get().easy_cleanup) {
    if (!handle_) {
        throw std::bad_alloc();
    }
}

void Server::send(const std::string& sql, const Given& given, const Consumer& consume) {
    if (sql.size() > kMostQueryBytes) {
        throw ecap::Error("the filters make a query of more than the limit of 100 KiB",
                          "choose hosts by a label, and not by a long list");
    }
    Request request(*this, consume);
    if (sql.starts_with("INSERT")) {
        request.send_only_once();
    }
    if (given.structure.empty()) {
        request.set_body(sql);
    } else {
        request.add_parameter("given_structure", given.structure);
        request.add_parameter("given_format", "RowBinary");
        request.add_to_form("query", sql, false);
        request.add_to_form("given", given.rows, true);
    }
    request.perform();
}

void Server::select(const std::string& sql, const Given& given, const Consumer& consume) {
    send(sql + " FORMAT RowBinary", given, consume);
}

void Server::run(const std::string& sql, const Given& given) {
    send(sql, given, [](std::string_view) { return 0; });
}

void Server::insert(const std::string& target, std::string_view rows) {
    const Consumer expect_nothing = [](std::string_view) { return 0; };
    Request request(*this, expect_nothing);
    request.send_only_once();
    request.add_parameter("query", fmt::format("INSERT INTO {} FORMAT RowBinary", target));
    request.set_body(rows);
    request.perform();
}

}  // namespace ereport::fleet
