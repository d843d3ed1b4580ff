#include "report/annotate/line_lister.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace ereport {
namespace {

// Around a line whose function has no known start.
constexpr uint32_t kContextLines = 3;
constexpr uint32_t kMostLinesAfterSamples = 200;

size_t indentation_of(const std::string& line) {
    return line.find_first_not_of(' ');
}

// No table tells where a function ends, but its layout does in nearly every language.
uint32_t end_of_function(const SourceText& text, uint32_t start, uint32_t last_sampled) {
    const size_t outer = indentation_of(text.line(start));
    const uint32_t limit = std::min(text.line_count(), last_sampled + kMostLinesAfterSamples);
    uint32_t end = last_sampled;
    for (uint32_t number = std::max(last_sampled, start + 1); number <= limit; ++number) {
        const std::string line = text.line(number);
        const size_t depth = indentation_of(line);
        if (depth == line.npos) {
            continue;
        }
        const std::string_view words = std::string_view(line).substr(depth);
        const bool is_label = words.ends_with(':') && words.find(' ') == words.npos;
        if (depth > outer || is_label || words.starts_with('#') || words.starts_with('{') ||
            words.starts_with(')')) {
            end = depth > outer ? number : end;
            continue;
        }
        return words.starts_with('}') || words.starts_with("end") ? number : end;
    }
    return end;
}

class LineLister {
public:
    LineLister(const Profile& profile, const Groups& functions, const FrameIndex& frames,
               SourceFinder& sources, Annotation& annotation)
        : profile_(profile),
          functions_(functions),
          frames_(frames),
          sources_(sources),
          annotation_(annotation) {}

    void list() {
        std::map<std::string_view, std::vector<uint32_t>> by_file;
        for (const uint32_t frame : frames_.by_group[annotation_.group]) {
            by_file[profile_.texts[profile_.function_of(frame).file]].push_back(frame);
        }
        // Samples without a file still need a row, where others have one.
        if (by_file.size() > 1 || !by_file.contains("")) {
            for (const auto& [path, frames] : by_file) {
                list_file(frames);
            }
        }
    }

private:
    SourceLine line_of(uint32_t frame) {
        const Function& function = profile_.function_of(frame);
        return {profile_.texts[function.name],
                function.file != 0 ? &sources_.find(function.module, profile_.texts[function.file])
                                   : nullptr,
                profile_.frames[frame].line};
    }

    // Overloads share a name, and each has a start of its own.
    std::set<uint32_t> lines_around(const std::vector<uint32_t>& frames, const SourceText& text) {
        std::map<uint32_t, uint32_t> last_by_start;
        std::set<uint32_t> numbers;
        const auto add = [&](uint32_t first, uint32_t last) {
            for (uint32_t number = first; number <= std::min(last, text.line_count()); ++number) {
                numbers.insert(number);
            }
        };
        for (const uint32_t frame : frames) {
            const uint32_t start = profile_.function_of(frame).start_line;
            const uint32_t line = profile_.frames[frame].line;
            if (start != 0 && line >= start) {
                last_by_start[start] = std::max(last_by_start[start], line);
            } else if (line != 0) {
                add(line - std::min(line - 1, kContextLines), line + kContextLines);
            }
        }
        for (const auto& [start, last] : last_by_start) {
            add(start, end_of_function(text, start, last));
        }
        return numbers;
    }

    void list_file(const std::vector<uint32_t>& frames) {
        SourceLine line = line_of(frames.front());
        std::map<uint32_t, std::vector<uint32_t>> by_line;
        for (const uint32_t frame : frames) {
            by_line[profile_.frames[frame].line].push_back(frame);
        }
        if (line.file) {
            for (const uint32_t number : lines_around(frames, line.file->text)) {
                by_line.try_emplace(number);
            }
        }
        annotation_.sources.push_back({line.file});
        for (const auto& [number, of_line] : by_line) {
            line.number = number;
            add_rows(line, of_line, 0);
        }
    }

    // The line's own row, and under it those of the code that is inlined there.
    void add_rows(const SourceLine& line, const std::vector<uint32_t>& frames, uint32_t depth) {
        const uint32_t key = frames.empty() ? 0 : annotation_.line_keys.count++;
        annotation_.sources.back().rows.push_back({line, depth, key});
        std::map<std::tuple<std::string_view, TextId, uint32_t>, std::vector<uint32_t>> inlined;
        for (const uint32_t frame : frames) {
            annotation_.line_keys.of_frames.emplace_back(frame, key);
            const auto [first, end] = frames_.inlined.equal_range(frame);
            for (auto found = first; found != end; ++found) {
                // Where the function is inlined into itself, its lines have their rows already.
                const uint32_t id = found->second;
                if (functions_.members()[id] != annotation_.group) {
                    const Function& function = profile_.function_of(id);
                    inlined[{profile_.texts[function.name], function.file,
                             profile_.frames[id].line}]
                        .push_back(id);
                }
            }
        }
        for (const auto& [place, of_place] : inlined) {
            add_rows(line_of(of_place.front()), of_place, depth + 1);
        }
    }

    const Profile& profile_;
    const Groups& functions_;
    const FrameIndex& frames_;
    SourceFinder& sources_;
    Annotation& annotation_;
};

}  // namespace

void list_lines(const Profile& profile, const Groups& functions, const FrameIndex& frames,
                SourceFinder& sources, Annotation& annotation) {
    LineLister(profile, functions, frames, sources, annotation).list();
}

}  // namespace ereport
