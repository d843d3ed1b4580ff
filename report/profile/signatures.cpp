#include "report/profile/signatures.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "format/base/text.h"
#include "report/profile/raw_profile.h"

namespace ereport {

void add_signatures(Profile& profile) {
    Texts& texts = profile.texts;
    std::map<TextId, TextId> signatures;
    // By module and name, and by those and the line where it begins.
    std::map<std::pair<uint32_t, TextId>, std::set<uint32_t>> start_lines;
    std::map<std::tuple<uint32_t, TextId, uint32_t>, TextId> signature_at;
    uint64_t bytes = 0;
    for (uint32_t id = 0; id < profile.functions.size(); ++id) {
        const Function& function = profile.functions[id];
        const auto [signature, is_new] = signatures.try_emplace(function.mangled);
        const bool is_interpreted =
            profile.modules[function.module].recorded.kind == ecap::ModuleKind::kInterpreted;
        if (is_new) {
            // A runtime that has overloads gives the full name in place of a mangled one.
            signature->second = is_interpreted && function.mangled != function.name
                                    ? function.mangled
                                    : texts.intern(signature_of(texts[function.mangled]));
            check_repeated_text(bytes += texts[signature->second].size(), profile.input_bytes);
        }
        if (function.start_line != 0 && !is_interpreted) {
            start_lines[{function.module, function.name}].insert(function.start_line);
            TextId& known = signature_at[{function.module, function.name, function.start_line}];
            known = known != 0 ? known : signature->second;
        }
    }
    profile.functions.change_rows([&](Function& function) {
        TextId name = signatures[function.mangled];
        if (name == 0) {
            name = signature_at[{function.module, function.name, function.start_line}];
        }
        if (name == 0 && function.start_line != 0 &&
            start_lines[{function.module, function.name}].size() > 1) {
            name = texts.intern(
                fmt::format("{} (line {})", texts[function.name], function.start_line));
            check_repeated_text(bytes += texts[name].size(), profile.input_bytes);
        }
        function.name = name != 0 ? name : function.name;
    });
}

}  // namespace ereport
