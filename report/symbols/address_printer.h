#pragma once

#include <string>
#include <vector>

#include "report/symbols/symbolizer.h"

namespace ereport {

struct AddressQuery {
    std::string file;
    SymbolOptions symbols;
    bool json = false;
    bool no_inline = false;
    // Hexadecimal. Where there are none, they come from standard input.
    std::vector<std::string> addresses;
};

// Names link-time addresses on standard output. It answers all that it has read before it waits for
// more, so another program can hold it open. Throws where the file or an address is unusable.
std::vector<Warning> print_addresses(const AddressQuery& query);

}  // namespace ereport
