#pragma once

#include <curl/curl.h>

#include "report/symbols/late_library.h"

namespace ereport::fleet {

// libcurl brings thirty libraries, which a report of files should not have to load.
class Curl {
    LateLibrary library_{"libcurl.so.4"};

public:
    // Throws Error where it is not installed.
    static const Curl& get();

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared
#define CURL_FUNCTION(name) \
    decltype(&curl_##name) name = library_.find<decltype(&curl_##name)>("curl_" #name)
    // NOLINTEND(bugprone-macro-parentheses)
    CURL_FUNCTION(global_init);
    CURL_FUNCTION(easy_init);
    CURL_FUNCTION(easy_cleanup);
    CURL_FUNCTION(easy_reset);
    CURL_FUNCTION(easy_setopt);
    CURL_FUNCTION(easy_perform);
    CURL_FUNCTION(easy_getinfo);
    CURL_FUNCTION(easy_strerror);
    CURL_FUNCTION(easy_escape);
    CURL_FUNCTION(free);
    CURL_FUNCTION(mime_init);
    CURL_FUNCTION(mime_free);
    CURL_FUNCTION(mime_addpart);
    CURL_FUNCTION(mime_name);
    CURL_FUNCTION(mime_filename);
    CURL_FUNCTION(mime_data);
    CURL_FUNCTION(slist_append);
    CURL_FUNCTION(slist_free_all);
    CURL_FUNCTION(url);
    CURL_FUNCTION(url_cleanup);
    CURL_FUNCTION(url_set);
    CURL_FUNCTION(url_get);
#undef CURL_FUNCTION
};

}  // namespace ereport::fleet
