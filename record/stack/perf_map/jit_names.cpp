#include "record/stack/perf_map/jit_names.h"

#include <algorithm>
#include <vector>

#include "record/model/mapping.h"
#include "record/process/binary.h"
#include "record/stack/perf_map/perf_map_index.h"
#include "record/system/clock.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// Samples pile up in the ring while a map is read.
constexpr uint64_t kSliceBytes = 256 << 10;
constexpr uint64_t kPeriodEndBytes = 1 << 20;
constexpr uint64_t kSegmentEndBytes = 16 << 20;

constexpr uint64_t kMostAllowanceBytes = 512 << 20;
constexpr uint64_t kAllowedBytesPerSecond = 16 << 20;
constexpr uint64_t kRereadBytesPerSecond = 4 << 20;

constexpr std::string_view kTooLarge = "is too large to read in time, so some JIT code has no name";

uint64_t bytes_to_read_at(JitNames::Occasion occasion) {
    switch (occasion) {
        case JitNames::Occasion::kSegmentEnd:
            return kSegmentEndBytes;
        case JitNames::Occasion::kRecordingEnd:
            return kMostAllowanceBytes;
        default:
            return kPeriodEndBytes;
    }
}

}  // namespace

JitNames::JitNames(const Process& process, Host& host, NameSink& names)
    : process_(process),
      host_(host),
      names_(names),
      file_(process, host),
      allowance_bytes_(kMostAllowanceBytes),
      allowance_ns_(host.now_ns()) {}

void JitNames::note(uint64_t address) {
    const uint32_t sure_reading =
        rereader_ ? reading_ + 2 : reading_ + (reader_.index().has_dropped() ? 1 : 0);
    has_news_ |= sampled_.try_emplace(address, Naming{.first_sure_reading = sure_reading}).second;
}

void JitNames::restart() {
    reader_ = {};
    rereader_.reset();
    reading_ += 2;
    has_news_ = true;
    for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
        Naming& naming = entry.value();
        naming.line_offset = kNoLine;
        naming.trusted_bytes = naming.trusted_bytes == kWholeMap ? kWholeMap : 0;
    }
}

// After a failure, nothing is read until the next look.
bool JitNames::accept(PerfMapReader::Outcome outcome) {
    if (outcome == PerfMapReader::Outcome::kFine) {
        return true;
    }
    if (outcome == PerfMapReader::Outcome::kRewritten) {
        restart();
    } else if (!note_shortage(errno)) {
        trouble_ = "cannot be read, so some JIT code has no name";
    }
    state_ = PerfMapFile::State::kOutOfReach;
    return false;
}

void JitNames::look() {
    const PerfMapFile::Look found = file_.look(process_);
    state_ = found.state;
    if (state_ == PerfMapFile::State::kRefused) {
        trouble_ = std::string(found.reason) + ", so it was not used to name JIT code";
    } else if (is_open() && file_.size() > PerfMapIndex::kLargestOffset) {
        trouble_ = kTooLarge;
    }
    const auto outcome = is_open() ? reader_.check(file_) : PerfMapReader::Outcome::kFine;
    if (found.is_new || outcome == PerfMapReader::Outcome::kRewritten) {
        restart();
    } else {
        accept(outcome);
    }
    if (process_.ended_ns != kForever) {
        reader_.reread_last_line();
    }
}

void JitNames::read_piece(PerfMapReader& reader) {
    if (!accept(reader.read_piece(file_, process_.ended_ns != kForever))) {
        return;
    }
    // Dropping keeps those with samples, and must make room all the same.
    const size_t most = std::max(most_entries_, 4 * sampled_.size());
    if (reader.index().size() > most) {
        std::vector<uint64_t> addresses;
        addresses.reserve(sampled_.size());
        for (const auto& [address, naming] : sampled_) {
            addresses.push_back(address);
        }
        reader.index().drop_older(most / 2, std::move(addresses));
    }
}

bool JitNames::has_more_to_read() const {
    return is_open() && (!is_following() || rereader_) &&
           allowance_bytes_ >= PerfMapReader::kPieceBytes;
}

void JitNames::read(uint64_t bytes) {
    for (uint64_t done = 0; done < bytes && has_more_to_read();
         done += PerfMapReader::kPieceBytes) {
        allowance_bytes_ -= PerfMapReader::kPieceBytes;
        if (!is_following()) {
            read_piece(reader_);
            has_news_ = true;
        } else if (rereader_) {
            read_piece(*rereader_);
        }
        if (rereader_ && rereader_->has_reached(file_.size())) {
            reader_ = std::move(*rereader_);
            rereader_.reset();
            ++reading_;
            has_news_ = true;
        }
    }
}

void JitNames::show_as_unknown(uint64_t address, Naming& naming) const {
    const FrameName unknown{.function = std::string(ecap::kUnknownJitCode)};
    const Frame frame{process_.anonymous.get(), address, &unknown};
    if (naming.name_hash) {
        names_.rename(frame);
    } else if (!naming.is_shown_as_unknown) {
        names_.name(frame);
    }
    naming.line_offset = kNoLine;
    naming.name_hash.reset();
    naming.is_shown_as_unknown = true;
}

void JitNames::name(uint64_t address, Naming& naming, uint64_t offset) {
    const std::string text = file_.read(offset, PerfMapIndex::kLongestLine + 1).value_or("");
    const std::string_view whole = std::string_view(text).substr(0, text.find('\n'));
    const auto line = PerfMapLine::parse(whole);
    if (!line || address < line->start || line->end <= address) {
        has_news_ = true;
        naming.trusted_bytes = std::min(naming.trusted_bytes, file_.size());
        return show_as_unknown(address, naming);
    }
    const bool is_cut = whole.size() > PerfMapIndex::kLongestLine;
    const FrameName name{.function = std::string(line->name) + (is_cut ? "..." : "")};
    const Frame frame{process_.anonymous.get(), address, &name};
    const size_t hash = std::hash<std::string>{}(name.function);
    if (!naming.name_hash && offset < naming.trusted_bytes) {
        names_.name(frame);
    } else if (naming.name_hash != hash) {
        // The samples before would otherwise be lent the new name.
        if (!naming.name_hash) {
            show_as_unknown(address, naming);
        }
        names_.rename(frame);
    }
    naming = {
        .line_offset = offset, .name_hash = hash, .first_sure_reading = naming.first_sure_reading};
    has_named_ = true;
}

void JitNames::name_sampled() {
    if (!std::exchange(has_news_, false)) {
        return;
    }
    for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
        Naming& naming = entry.value();
        if (const std::optional<uint64_t> offset = reader_.index().find(entry->first)) {
            if (*offset != naming.line_offset) {
                name(entry->first, naming, *offset);
            }
            continue;
        }
        if (naming.name_hash || has_named_in_earlier_segment_) {
            show_as_unknown(entry->first, naming);
        }
        naming.trusted_bytes = kWholeMap;
    }
}

void JitNames::withhold_names() {
    const bool may_follow_later = is_open() || state_ == PerfMapFile::State::kOutOfReach;
    for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
        Naming& naming = entry.value();
        if (may_follow_later || naming.name_hash || has_named_in_earlier_segment_) {
            show_as_unknown(entry->first, naming);
        }
        naming.trusted_bytes = state_ == PerfMapFile::State::kAbsent
                                   ? kWholeMap
                                   : std::min(naming.trusted_bytes, file_.size());
    }
    has_news_ = true;
}

bool JitNames::misses_dropped_lines() const {
    return reader_.index().has_dropped() && std::ranges::any_of(sampled_, [&](const auto& entry) {
               return entry.second.first_sure_reading > reading_ &&
                      !reader_.index().find(entry.first);
           });
}

void JitNames::update(Occasion occasion) {
    const uint64_t now = host_.now_ns();
    const uint64_t passed_ms = (now - std::exchange(allowance_ns_, now)) / kMillisecond;
    allowance_bytes_ =
        std::min(allowance_bytes_ + passed_ms * kAllowedBytesPerSecond / 1000, kMostAllowanceBytes);
    if (!has_had_last_look_) {
        look();
        has_had_last_look_ = occasion == Occasion::kProcessEnd;
    }
    read(bytes_to_read_at(occasion));
    const bool is_last_chance = has_had_last_look_ || occasion == Occasion::kRecordingEnd;
    if (is_following() && !rereader_ && (is_last_chance || now >= next_rereading_ns_) &&
        misses_dropped_lines()) {
        rereader_.emplace();
        next_rereading_ns_ = now + file_.size() / kRereadBytesPerSecond * kSecond;
        read(bytes_to_read_at(occasion));
    }
    if (is_following()) {
        name_sampled();
    } else {
        withhold_names();
    }
    const bool ends_segment =
        occasion == Occasion::kSegmentEnd || occasion == Occasion::kRecordingEnd;
    if (is_open() && (is_following() ? ends_segment && misses_dropped_lines()
                                     : ends_segment || !has_more_to_read())) {
        trouble_ = kTooLarge;
    }
}

void JitNames::read_on() {
    read(kSliceBytes);
    if (is_following()) {
        name_sampled();
    } else if (is_open() && !has_more_to_read()) {
        trouble_ = kTooLarge;
    }
}

void JitNames::end_segment() {
    sampled_ = decltype(sampled_)();
    has_named_in_earlier_segment_ = has_named_;
}

}  // namespace erecord
