#pragma once

#include "format/capture/capture_reader.h"

// What fills CaptureSummary.event_books.
namespace ecap {

// Passes over the notes of events that only a later release knows.
void add_event_notes(const pb::Chunk& chunk, Input& input, CaptureSummary& summary);
void add_event_samples(const Segment& segment, CaptureSummary& summary);

}  // namespace ecap
