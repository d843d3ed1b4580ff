#include "format/capture/redactor.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "format/base/text.h"
#include "format/capture.pb.h"
#include "format/capture/wire.h"

namespace ecap {
namespace {

// Drops the fields after `last_field`. Nothing is known of what a later release keeps in them, so a
// new field stays out of redacted captures until it is allowed here.
template <typename Message>
void keep_fields_up_to(uint64_t last_field, Message& message) {
    const std::string all = message.SerializeAsString();
    std::string kept;
    std::string_view rest = all;
    for (const char* start = rest.data(); const auto field = take_field(rest);
         start = rest.data()) {
        if (field->number <= last_field) {
            kept.append(start, rest.data());
        }
    }
    if (!message.ParseFromString(kept)) {
        message.Clear();
    }
}

template <typename Message>
void keep_fields_up_to(uint64_t last_field, google::protobuf::RepeatedPtrField<Message>& rows) {
    for (Message& row : rows) {
        keep_fields_up_to(last_field, row);
    }
}

bool is_letter_or_digit(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80;
}

// As "app.js:3" does.
bool starts_with_source_place(std::string_view text) {
    const size_t colon = text.find(':');
    return colon != std::string_view::npos && text.find('.') < colon &&
           text.find_first_of("0123456789", colon) == colon + 1;
}

bool has_run_time_addresses(const Module& module) {
    if (module.kind == ModuleKind::kKernel || module.kind == ModuleKind::kKernelModule) {
        return module.identity.build_id.empty();
    }
    // A blank row stands for no module, or for one that damage took.
    return module == Module{} ||
           (module.kind != ModuleKind::kElf && module.kind != ModuleKind::kVdso);
}

void redact_origin(pb::Origin& origin) {
    origin.set_redacted(true);
    origin.clear_host_name();
    std::string& target = *origin.mutable_target();
    const size_t slash = target.rfind('/');
    const size_t space = target.find(' ');
    if (target.starts_with("cgroup ")) {
        target = "cgroup";
    } else if (slash != std::string::npos) {
        target =
            target.substr(0, space < slash ? space + 1 : 0) + std::string(file_name_of(target));
    }
    keep_fields_up_to(pb::Label::kValueFieldNumber, *origin.mutable_labels());
    keep_fields_up_to(pb::Counter::kPeriodFieldNumber, *origin.mutable_counters());
    keep_fields_up_to(pb::Origin::kWakerThresholdNsFieldNumber, origin);
}

void redact_totals(pb::Totals& totals) {
    keep_fields_up_to(pb::Loss::kCureFieldNumber, *totals.mutable_lost());
    keep_fields_up_to(pb::Totals::kUnwoundInRecorderFieldNumber, totals);
}

void redact_recorder_figures(pb::Chunk& chunk) {
    if (chunk.has_books_before()) {
        redact_totals(*chunk.mutable_books_before());
    }
    if (chunk.has_books()) {
        redact_totals(*chunk.mutable_books());
    }
    if (chunk.has_health()) {
        keep_fields_up_to(pb::MapUse::kMemoryBytesFieldNumber,
                          *chunk.mutable_health()->mutable_maps());
        keep_fields_up_to(pb::Health::kMapsFieldNumber, *chunk.mutable_health());
    }
}

void redact_rows(pb::Chunk& chunk) {
    for (pb::Module& module : *chunk.mutable_modules()) {
        const bool is_label = module.path().starts_with('[');
        module.set_path(is_label ? without_directories(module.path())
                                 : std::string(file_name_of(module.path())));
        keep_fields_up_to(pb::LoadSegment::kSizeFieldNumber, *module.mutable_segments());
        keep_fields_up_to(pb::Module::kImageFieldNumber, module);
    }
    for (pb::Process& process : *chunk.mutable_processes()) {
        process.clear_arguments();
        process.clear_cgroup();
        process.clear_container_id();
        keep_fields_up_to(pb::Process::kKernelThreadFieldNumber, process);
    }
    keep_fields_up_to(pb::RuntimeUse::kSupportedFieldNumber, *chunk.mutable_runtimes());
    // Which leaves out its request labels.
    keep_fields_up_to(pb::Thread::kNameFieldNumber, *chunk.mutable_threads());
    for (pb::Function& function : *chunk.mutable_functions()) {
        function.set_name(without_directories(function.name()));
        function.set_mangled(without_directories(function.mangled()));
        function.set_file(std::string(file_name_of(function.file())));
        keep_fields_up_to(pb::Function::kStartLineFieldNumber, function);
    }
}

void redact_series(pb::Chunk& chunk) {
    constexpr uint64_t kLastColumn = pb::Samples::kEventsFieldNumber;
    for (size_t series = 0; series < kStoredSeries; ++series) {
        keep_fields_up_to(kLastColumn, add_rows_to(chunk, series));
    }
    for (pb::Counted& counted : *chunk.mutable_counted()) {
        keep_fields_up_to(kLastColumn, *counted.mutable_rows());
        keep_fields_up_to(pb::Counted::kRowsFieldNumber, counted);
    }
    if (chunk.has_ended_waits()) {
        pb::EndedWaits& parts = *chunk.mutable_ended_waits();
        keep_fields_up_to(kLastColumn, *parts.mutable_waiters());
        keep_fields_up_to(kLastColumn, *parts.mutable_wakers());
        keep_fields_up_to(pb::WaitEnds::kLockFieldNumber, *parts.mutable_ends());
        keep_fields_up_to(pb::EndedWaits::kEndsFieldNumber, parts);
    }
}

}  // namespace

std::string without_directories(std::string_view text) {
    // A slash after a word may be part of a package's name or of an operator. That is a relative
    // path only where a file and a line follow.
    const std::string rest(file_name_of(text));
    const bool has_place = starts_with_source_place(rest);
    size_t at = text.find('/');
    while (at != std::string_view::npos && at > 0 && !has_place &&
           (is_letter_or_digit(text[at - 1]) || text[at - 1] == ')')) {
        at = text.find('/', at + 1);
    }
    // Ada's `"/"` and OCaml's `/.` name no folder.
    if (at == std::string_view::npos || std::ranges::none_of(text.substr(at), is_letter_or_digit)) {
        return std::string(text);
    }
    while (at > 0 && (is_letter_or_digit(text[at - 1]) ||
                      std::string_view("._-/").find(text[at - 1]) != std::string_view::npos)) {
        --at;
    }
    // A directory may hold blanks, so all from the start of a path to the last slash goes.
    return std::string(text.substr(0, at)) + rest;
}

void Redactor::renumber_addresses(pb::Chunk& chunk, const Segment& segment) {
    pb::Frames& frames = *chunk.mutable_frames();
    uint64_t address = 0;
    uint64_t written = 0;
    for (int row = 0; row < frames.address_delta_size(); ++row) {
        address += frames.address_delta(row);
        const Module& module = segment.modules[frames.module().empty() ? 0 : frames.module(row)];
        const uint64_t kept = has_run_time_addresses(module)
                                  ? numbers_.try_emplace(address, numbers_.size() + 1).first->second
                                  : address;
        frames.set_address_delta(row, static_cast<int64_t>(kept - std::exchange(written, kept)));
    }
}

void Redactor::redact(pb::Chunk& chunk, const Segment& segment) {
    if (chunk.has_origin()) {
        redact_origin(*chunk.mutable_origin());
    }
    redact_rows(chunk);
    redact_recorder_figures(chunk);
    renumber_addresses(chunk, segment);
    chunk.clear_mappings();
    // They are free text, which may name paths and addresses.
    for (std::string& warning : *chunk.mutable_warnings()) {
        warning = "the recorder gave warnings, whose text was redacted";
    }
    keep_fields_up_to(pb::FirstIds::kHoldingFieldNumber, *chunk.mutable_first_ids());
    keep_fields_up_to(pb::Frames::kFunctionDistanceFieldNumber, *chunk.mutable_frames());
    keep_fields_up_to(pb::Nodes::kFrameDeltaFieldNumber, *chunk.mutable_nodes());
    redact_series(chunk);
    keep_fields_up_to(pb::Releases::kBytesLeftFieldNumber, *chunk.mutable_releases());
    keep_fields_up_to(pb::EventNote::kTextFieldNumber, *chunk.mutable_event_notes());
    keep_fields_up_to(pb::Residents::kKibFieldNumber, *chunk.mutable_residents());
    keep_fields_up_to(pb::Chunk::kEndedWaitsFieldNumber, chunk);
}

}  // namespace ecap
