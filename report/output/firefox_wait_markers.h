#pragma once

#include "report/output/firefox_tables.h"
#include "report/profile/tracks.h"

namespace ereport {

// The Firefox Profiler has all times in milliseconds.
template <typename Integer>
double in_milliseconds(Integer nanoseconds) {
    return static_cast<double>(nanoseconds) / 1e6;
}

// How the viewer shows the fields of markers.
void write_marker_schemas(JsonWriter& json);
// A span for each wait of the track, and an instant for each that it ended.
void write_markers(const Profile& profile, const Track& track, FirefoxTables& tables,
                   JsonWriter& json);

}  // namespace ereport
