#include "report/cli/code_options.h"

namespace ereport {

void CodeOptions::declare(CommandLine& line) {
    line.flag("--asm", with_instructions_, "Add instructions, with their shares");
    line.flag("--intel", in_intel_syntax_, "Likewise, in Intel's syntax where the CPU has one");
    line.option("--source", "DIR", folders_, "A folder to search for sources; repeatable");
    line.option("--source-map", "OLD=NEW", mappings_,
                "Read the sources that were under OLD from NEW; repeatable");
}

AnnotateOptions CodeOptions::for_annotator(const LoadOptions& load) const {
    AnnotateOptions options{.symbols = load.symbols,
                            .with_instructions = with_instructions_ || in_intel_syntax_,
                            .in_intel_syntax = in_intel_syntax_,
                            .with_inlined = load.with_inlined};
    for (const std::string& folder : folders_) {
        options.places.add_folder(folder);
    }
    for (const std::string& mapping : mappings_) {
        options.places.add_mapping(mapping);
    }
    if (options.with_instructions) {
        require_disassembler();
    }
    return options;
}

}  // namespace ereport
