#include <fmt/format.h>

#include "report/output/annotation.h"
#include "report/output/table_json.h"

namespace ereport {
namespace {

// As text, since a kernel's are past the integers of most readers.
std::string hexadecimal(uint64_t address) {
    return fmt::format("{:#x}", address);
}

void put_line(const SourceLine& line, JsonWriter& json) {
    json.put("function", line.function);
    json.put("file", line.file ? std::string_view(line.file->recorded_path) : "");
    json.put("line", line.number);
    json.put("text", line.text());
}

void put_files(const Annotation& annotation, JsonWriter& json) {
    json.array("files", [&] {
        for (const SourceFile* file : annotation.files()) {
            json.object({}, [&] {
                json.put("file", file->recorded_path);
                json.put("read_from", file->path);
                json.put("check", to_string(file->check));
            });
        }
    });
}

void put_lines(const Profile& profile, const WeighedAnnotation& weighed, JsonWriter& json) {
    for (const SourceListing& listing : weighed.annotation.sources) {
        for (const LineRow& row : listing.rows) {
            json.object({}, [&] {
                put_line(row.line, json);
                json.put("depth", row.depth);
                put_totals(profile, weighed.lines[row.key], json);
            });
        }
    }
}

void put_instruction(const InstructionRow& row, JsonWriter& json) {
    json.put("address", hexadecimal(row.address));
    json.put("size", row.size);
    json.put("text", row.text);
    if (row.target) {
        json.put("target", hexadecimal(*row.target));
        json.put("target_name", row.target_name);
    }
    if (!row.callees.empty()) {
        json.column("callees", row.callees, std::identity());
    }
    json.put("jumped_to", row.is_jumped_to);
    json.array("lines", [&] {
        for (const SourceLine& line : row.lines) {
            json.object({}, [&] { put_line(line, json); });
        }
    });
}

void put_instructions(const Profile& profile, const WeighedAnnotation& weighed, JsonWriter& json) {
    for (const CodeListing& listing : weighed.annotation.code) {
        for (const InstructionRow& row : listing.rows) {
            json.object({}, [&] {
                json.put("symbol", listing.symbol);
                put_instruction(row, json);
                put_totals(profile, weighed.instructions[row.key], json);
            });
        }
    }
}

}  // namespace

void write_annotations_json(const Profile& profile, const Groups& functions,
                            const std::vector<WeighedAnnotation>& annotations, OutputFile& output) {
    write_json_document(output, [&](JsonWriter& json) {
        put_subject(profile, functions.grouping(), json);
        put_extent(profile, json);
        json.array("functions", [&] {
            for (const WeighedAnnotation& weighed : annotations) {
                json.object({}, [&] {
                    put_group(profile, functions, weighed.annotation.group, json);
                    put_totals(profile, weighed.totals, json);
                    put_files(weighed.annotation, json);
                    json.array("lines", [&] { put_lines(profile, weighed, json); });
                    json.array("instructions", [&] { put_instructions(profile, weighed, json); });
                });
            }
        });
    });
}

}  // namespace ereport
