#include "format/capture/remaining_details.h"

#include <fmt/format.h>

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/capture.pb.h"

namespace ecap {
namespace {

std::string line_of(std::string_view title, const std::set<std::string>& values) {
    constexpr size_t kLineBytes = 200;
    std::string text;
    size_t left = values.size();
    for (auto value = values.begin(); left > 0 && text.size() < kLineBytes; ++value, --left) {
        text += (text.empty() ? "" : ", ") + printable(value->substr(0, kLineBytes)) +
                (value->size() > kLineBytes ? "..." : "");
    }
    if (left > 0) {
        text += fmt::format(" and {} more", format_count(left));
    }
    return values.empty() ? "" : fmt::format("  {:<14}{}\n", title, text);
}

void note(std::set<std::string>& values, const std::string& value) {
    if (!value.empty()) {
        values.insert(value);
    }
}

}  // namespace

void RemainingDetails::add(const pb::Chunk& redacted) {
    const pb::Origin& origin = redacted.origin();
    note(targets_, origin.target());
    note(machines_, origin.kernel_release());
    note(machines_, origin.cpu_model());
    for (const pb::Label& label : origin.labels()) {
        note(labels_, label.key() + "=" + label.value());
    }
    for (const pb::Process& process : redacted.processes()) {
        note(processes_, process.name());
    }
    for (const pb::Thread& thread : redacted.threads()) {
        note(threads_, thread.name());
    }
    for (const pb::Module& module : redacted.modules()) {
        note(modules_, module.path());
    }
    for (const pb::Function& function : redacted.functions()) {
        note(files_, function.file());
        note(functions_, function.name().empty() ? function.mangled() : function.name());
    }
}

std::string RemainingDetails::describe() const {
    return line_of("target:", targets_) + line_of("machine:", machines_) +
           line_of("labels:", labels_) + line_of("processes:", processes_) +
           line_of("threads:", threads_) + line_of("modules:", modules_) +
           line_of("source files:", files_) + line_of("functions:", functions_) +
           "  and the time of the recording, process and thread ids, and build-ids\n";
}

}  // namespace ecap
