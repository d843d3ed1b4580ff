#include "report/annotate/annotator.h"

#include <fmt/format.h>

#include "report/annotate/instruction_lister.h"
#include "report/annotate/line_lister.h"

namespace ereport {

void require_disassembler() {
    if (const std::optional<ecap::Error> error = Disassembler::problem()) {
        throw ecap::Error(*error);
    }
}

Annotator::Annotator(const Profile& profile, const AnnotateOptions& options)
    : profile_(profile),
      options_(options),
      functions_(profile, {}),
      frames_(profile, functions_),
      finder_(options.symbols),
      sources_(profile, options.with_source ? std::optional(options.places) : std::nullopt,
               finder_) {}

Annotator::~Annotator() = default;

Annotation Annotator::annotate(uint32_t group) {
    Annotation annotation{.group = group};
    list_lines(profile_, functions_, frames_, sources_, annotation);
    if (annotation.sources.empty()) {
        annotation.warnings.push_back({fmt::format("{} in {} has no source lines",
                                                   functions_.name(group), functions_.place(group)),
                                       profile_.modules[functions_[group].module].fix});
    }
    if (options_.with_instructions ||
        (options_.with_instructions_for_want_of_lines && annotation.sources.empty())) {
        add_instructions(annotation);
    }
    return annotation;
}

void Annotator::add_instructions(Annotation& annotation) {
    // Markers such as [truncated] are of no module.
    const uint32_t module = functions_[annotation.group].module;
    if (module == 0) {
        return;
    }
    std::unique_ptr<ModuleCode>& code = code_[module];
    if (!code) {
        code = std::make_unique<ModuleCode>(profile_.modules[module], finder_,
                                            options_.in_intel_syntax);
    }
    if (const std::optional<Warning>& problem = code->problem()) {
        annotation.warnings.push_back(*problem);
        return;
    }
    const auto printable = [&](std::string_view bytes) -> std::string_view {
        return texts_[texts_.intern(bytes)];
    };
    const auto line_of = [&](const FrameView& frame) {
        return SourceLine{
            printable(frame.function),
            frame.file.empty() ? nullptr : &sources_.find(module, printable(frame.file)),
            frame.line};
    };
    InstructionLister(profile_, frames_, *code, line_of, options_.with_inlined, annotation).list();
}

std::vector<Warning> Annotator::warnings() const {
    std::vector<Warning> all = sources_.warnings();
    for (const auto& [module, code] : code_) {
        all.insert(all.end(), code->warnings().begin(), code->warnings().end());
    }
    return all;
}

}  // namespace ereport
