#include "report/symbols/address_printer.h"

#include <fmt/compile.h>
#include <tsl/robin_map.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <filesystem>

#include "format/elf_identity.h"
#include "format/error.h"
#include "format/text.h"
#include "report/symbols/module_symbols.h"

namespace ereport {
namespace {

constexpr int kWrongUsage = 2;
constexpr size_t kBufferBytes = size_t{64} << 10;
constexpr std::string_view kBlanks = " \t\r\n";

uint64_t parse_address(std::string_view text, int exit_status) {
    const size_t prefix = text.starts_with("0x") || text.starts_with("0X") ? 2 : 0;
    uint64_t address = 0;
    const auto [end, error] = std::from_chars(text.begin() + prefix, text.end(), address, 16);
    if (error != std::errc() || end != text.end()) {
        throw ecap::Error(fmt::format("'{}' is not an address", text.substr(0, 60)),
                          "give link-time addresses in hexadecimal, such as 0x1149", exit_status);
    }
    return address;
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
    return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

ElfFiles find_files(const std::string& path, const FileFinder& finder) {
    if (::access(path.c_str(), R_OK) != 0) {
        throw ecap::system_error("cannot read " + path, errno, "-e names a binary or a debug file");
    }
    std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (!file) {
        throw ecap::Error(path + " is not a linked little-endian ELF file",
                          "-e names a program, a shared library or their debug file");
    }
    const ecap::Module module{.identity = file->identity(),
                              .segments = ecap::read_executable_segments(file->elf())};
    ElfFiles files;
    files.push_back(std::move(file));
    finder.find_local(module, files);
    return files;
}

class Printer {
public:
    Printer(const AddressQuery& query, ModuleSymbols& symbols) : query_(query), symbols_(symbols) {}

    void print(uint64_t address) {
        std::span<const FrameView> frames = symbols_.frames_at(ecap::ElfAddress{address});
        if (query_.no_inline && !frames.empty()) {
            frames = frames.last(1);
        }
        query_.json ? print_json(address, frames) : print_text(address, frames);
        if (output_.size() >= kBufferBytes) {
            flush();
        }
    }

    void flush() {
        if (std::fwrite(output_.data(), 1, output_.size(), stdout) != output_.size() ||
            std::fflush(stdout) != 0) {
            throw ecap::system_error("cannot write to standard output", errno);
        }
        output_.clear();
    }

private:
    void print_json(uint64_t address, std::span<const FrameView> frames) {
        fmt::format_to(fmt::appender(output_), FMT_COMPILE(R"({{"address": "{:#x}", "frames": [)"),
                       address);
        for (const FrameView& frame : frames) {
            add(&frame == frames.data() ? R"({"function": ")" : R"(, {"function": ")",
                frame.function);
            add(R"(", "mangled": ")", frame.mangled);
            add(R"(", "file": ")", frame.file);
            fmt::format_to(fmt::appender(output_), FMT_COMPILE(R"(", "line": {}}})"), frame.line);
        }
        add("]}\n");
    }

    void print_text(uint64_t address, std::span<const FrameView> frames) {
        fmt::format_to(fmt::appender(output_), FMT_COMPILE("{:#x}"), address);
        if (frames.empty()) {
            add(fmt::format(" {}+{:#x}\n",
                            ecap::printable(std::filesystem::path(query_.file).filename().native()),
                            raw(symbols_.function_start(ecap::ElfAddress{address}))));
        }
        for (const FrameView& frame : frames) {
            add(&frame == frames.data() ? " " : "  inlined into ", frame.function);
            if (!frame.file.empty()) {
                add(" at ", frame.file);
                fmt::format_to(fmt::appender(output_), FMT_COMPILE(":{}"), frame.line);
            }
            add("\n");
        }
    }

    // Names repeat, and their text stays in place, so each is escaped once.
    void add(std::string_view literal, std::string_view name = {}) {
        output_.append(literal);
        if (name.empty()) {
            return;
        }
        Escaped& escaped = escaped_[reinterpret_cast<uintptr_t>(name.data())];
        if (escaped.source_size != name.size()) {
            escaped = {.source_size = name.size()};
            for (const char letter : ecap::printable(name)) {
                escaped.text.append(query_.json && (letter == '"' || letter == '\\') ? 1 : 0, '\\');
                escaped.text += letter;
            }
        }
        output_.append(escaped.text);
    }

    struct Escaped {
        size_t source_size = 0;
        std::string text;
    };
    struct SpreadAddress {
        size_t operator()(uintptr_t address) const { return address * 0x9e3779b97f4a7c15 >> 32; }
    };

    const AddressQuery& query_;
    ModuleSymbols& symbols_;
    fmt::memory_buffer output_;
    tsl::robin_map<uintptr_t, Escaped, SpreadAddress> escaped_;
};

void answer_standard_input(Printer& printer) {
    std::string pending;
    std::string block(kBufferBytes, '\0');
    for (bool at_end = false; !at_end;) {
        const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
        if (size < 0) {
            throw ecap::system_error("cannot read standard input", errno);
        }
        at_end = size == 0;
        pending.append(block, 0, size);
        if (at_end || pending.size() > 2 * kBufferBytes) {
            pending += '\n';
        }
        std::string_view rest = pending;
        if (rest.starts_with("\xef\xbb\xbf")) {
            rest.remove_prefix(3);
        }
        for (size_t end = 0; (end = rest.find_first_of(kBlanks)) != std::string_view::npos;
             rest.remove_prefix(end + 1)) {
            try {
                if (end > 0) {
                    printer.print(parse_address(rest.substr(0, end), 0));
                }
            } catch (const ecap::Error&) {
                printer.flush();
                throw;
            }
        }
        pending.erase(0, pending.size() - rest.size());
        printer.flush();
    }
}

}  // namespace

std::vector<Warning> print_addresses(const AddressQuery& query) {
    std::vector<uint64_t> addresses;
    addresses.reserve(query.addresses.size());
    for (const std::string& text : query.addresses) {
        addresses.push_back(parse_address(trimmed(text), kWrongUsage));
    }
    FileFinder finder(query.symbols);
    ModuleSymbols symbols(find_files(query.file, finder), finder, true);
    Printer printer(query, symbols);
    for (const uint64_t address : addresses) {
        printer.print(address);
    }
    if (addresses.empty()) {
        answer_standard_input(printer);
    }
    printer.flush();

    std::vector<Warning> warnings = finder.unusable_paths();
    for (Warning& warning : symbols.warnings()) {
        warnings.push_back(std::move(warning));
    }
    if (symbols.source() == SymbolSource::kMissing) {
        warnings.push_back({query.file + " is stripped, and no debug file was found for it",
                            "give one with --symbols, or set DEBUGINFOD_URLS"});
    }
    return warnings;
}

}  // namespace ereport
