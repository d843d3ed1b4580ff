#include "report/output/page.h"

#include <algorithm>
#include <functional>

#include "format/base/text.h"
#include "report/output/diff.h"
#include "report/output/page_code.h"
#include "report/output/page_data.h"
#include "report/output/page_timeline.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

constexpr std::string_view kMarkup =
#include "report/page/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "report/page/page.css.inc"
    ;
// Each may use those before it.
constexpr std::string_view kScript =
#include "report/page/support.js.inc"

#include "report/page/names.js.inc"

#include "report/page/search.js.inc"

#include "report/page/stacks.js.inc"

#include "report/page/boxes.js.inc"

#include "report/page/colours.js.inc"

#include "report/page/flame.js.inc"

#include "report/page/clock.js.inc"

#include "report/page/rates.js.inc"

#include "report/page/levels.js.inc"

#include "report/page/timeline.js.inc"

#include "report/page/facets.js.inc"

#include "report/page/picker.js.inc"

#include "report/page/columns.js.inc"

#include "report/page/table.js.inc"

#include "report/page/functions.js.inc"

#include "report/page/listing.js.inc"

#include "report/page/details.js.inc"

#include "report/page/stalls.js.inc"

#include "report/page/heading.js.inc"

#include "report/page/state.js.inc"

#include "report/page/fragment.js.inc"

#include "report/page/history.js.inc"

#include "report/page/views.js.inc"

#include "report/page/app.js.inc"
    ;

// Fills the three places that page.html marks, in their order.
void write_document(OutputFile& output, const std::function<void(JsonWriter&)>& write_data) {
    std::string_view rest = kMarkup;
    const auto copy_up_to = [&](std::string_view mark) {
        const size_t at = rest.find(mark);
        output.write(rest.substr(0, at));
        rest.remove_prefix(at + mark.size());
    };
    copy_up_to("/* style */");
    output.write(kStyle);
    copy_up_to("/* data */");
    JsonWriter json(kJsonInScript, [&](std::string_view text) { output.write(text); });
    json.object({}, [&] { write_data(json); });
    json.flush();
    copy_up_to("/* script */");
    output.write(kScript);
    output.write(rest);
}

void write_notices(const std::vector<Warning>& warnings, JsonWriter& json) {
    json.array("notices", [&] {
        for (const Warning& warning : warnings) {
            json.object({}, [&] {
                json.put("message", ecap::printable(warning.message));
                json.put("hint", ecap::printable(warning.hint));
                json.put("isMinor", warning.is_minor);
            });
        }
    });
}

std::vector<std::string> facts_about(const Profile& profile) {
    const ecap::Origin& origin = profile.first_capture().origin;
    std::vector<std::string> facts;
    if (has_clock_time(profile)) {
        facts.push_back(format_utc(profile.coverage.start_unix_ns));
    }
    if (profile.coverage.captures.size() == 1 && !origin.kernel_release.empty()) {
        facts.push_back(
            ecap::printable(fmt::format("Linux {}, {}", origin.kernel_release, origin.cpu_model)));
    }
    // Labels that differ have a list to pick from instead.
    for (const auto& label : origin.labels) {
        const auto has_it = [&](size_t id) {
            return std::ranges::count(profile.captures[id].origin.labels, label) > 0;
        };
        if (std::ranges::all_of(profile.coverage.captures, has_it)) {
            facts.push_back(ecap::printable(fmt::format("{}={}", label.first, label.second)));
        }
    }
    if (profile.has(kDefaultEvent)) {
        facts.push_back("samples: " + describe_books(profile, kDefaultEvent));
    }
    if (!profile.samples().empty()) {
        facts.push_back(describe_stacks(profile));
    }
    for (const EventType* type : profile.recorded_events()) {
        if (!is_default(*type) && type != &kWakerEvent) {
            facts.push_back(describe_event(profile, *type));
        }
    }
    return facts;
}

}  // namespace

void write_page(const Profile& profile, const EventType& opens_on, const PageCode* code,
                OutputFile& output) {
    const PageStacks stacks(profile, code != nullptr);
    write_document(output, [&](JsonWriter& json) {
        json.put("title", describe_origin(profile));
        json.column("facts", facts_about(profile), std::identity());
        write_notices(notices_about(profile), json);
        json.put("opensOn", opens_on.name);
        stacks.write(json);
        write_samples(profile, stacks, json);
        write_stalls(profile, stacks, json);
        if (code) {
            code->write(stacks, json);
        }
    });
}

void write_diff_page(const Profile& before, const Profile& after, const Comparison& comparison,
                     const std::vector<Warning>& warnings, OutputFile& output) {
    const PageStacks stacks(before, after);
    write_document(output, [&](JsonWriter& json) {
        json.put("title", describe_comparison(comparison));
        json.array("facts", [&] {
            const auto put_side = [&](std::string_view name, const Profile& profile,
                                      const Comparison::Side& side) {
                const std::string span = describe_span(profile);
                json.put(
                    {},
                    fmt::format("{} ({}): {}", name,
                                span.empty() ? ecap::printable(profile.first_capture().name) : span,
                                describe_side(profile, side)));
            };
            put_side("before", before, comparison.before);
            put_side("after", after, comparison.after);
        });
        write_notices(warnings, json);
        json.object("diff", [&] {
            const auto step = static_cast<double>(after.event->report.unit.step);
            json.put("beforeStep", comparison.noise.before_step / step);
            json.put("afterStep", comparison.noise.after_step / step);
            json.put("sigmas", comparison.noise.sigmas);
            json.put("drift", comparison.noise.drift);
            if (comparison.has_spread()) {
                write_spreads(before, after, comparison, stacks, json);
            }
        });
        stacks.write(json);
        write_sides(before, after, comparison, stacks, json);
    });
}

}  // namespace ereport
