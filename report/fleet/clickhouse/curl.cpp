#include "report/fleet/clickhouse/curl.h"

#include "format/base/error.h"

namespace ereport::fleet {

const Curl& Curl::get() {
    static const Curl curl;
    static const bool is_ready = curl.url && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    if (!is_ready) {
        throw ecap::Error("--db needs libcurl 7.62 or later. " + curl.library_.problem(),
                          "on Debian: sudo apt install libcurl4");
    }
    return curl;
}

}  // namespace ereport::fleet
