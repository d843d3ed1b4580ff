#include "record/stack/runtime/perl/perl_texts.h"

#include <algorithm>
#include <array>
#include <string>

#include "format/base/text.h"
#include "record/stack/runtime/perl/perl_names.h"

SHARED_FUNCTION int read_perl_words(void* reader, __u64 address, __u64* words, __u64 count) {
    const auto object =
        static_cast<erecord::TargetMemory*>(reader)->object(address, count * sizeof(__u64));
    if (object) {
        std::copy_n(object->begin(), count, words);
    }
    return object.has_value();
}

namespace erecord {
namespace {

constexpr size_t kMostBytes = PERL_TEXT_WORDS * sizeof(uint64_t) - 1;

struct Text {
    std::string bytes;
    uint64_t print = PERL_NO_TEXT_PRINT;
};

// What cannot be read is empty, and so has another print than BPF took.
Text read_text(TargetMemory& memory, uint64_t address) {
    if (address == 0) {
        return {};
    }
    const std::vector<TargetMemory::Piece> pieces = memory.pieces();
    const auto brought = std::ranges::find(pieces, address, &TargetMemory::Piece::address);
    std::string bytes =
        brought != pieces.end() ? std::string(brought->bytes) : memory.read(address, kMostBytes);
    bytes.resize(std::min({bytes.size(), bytes.find('\0'), kMostBytes}));
    std::array<__u64, PERL_TEXT_WORDS> words{};
    bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
    const uint64_t print = print_of_perl_text(words.data(), bytes.size());
    return {bytes.size() == kMostBytes ? bytes + "..." : bytes, print};
}

// Perl keeps a name in Latin-1 wherever that can hold it.
std::string in_utf8(const std::string& name) {
    if (name.size() > kMostBytes || ecap::printable(name) == name) {
        return name;
    }
    std::string utf8;
    for (const unsigned char letter : name) {
        if (letter >= 0x80) {
            utf8 += static_cast<char>(0xc0 | letter >> 6);
        }
        utf8 += static_cast<char>(letter >= 0x80 ? letter & 0xbf : letter);
    }
    return utf8;
}

}  // namespace

std::optional<Code> read_perl_texts(TargetMemory& memory, const perl_layout& layout,
                                    const PerlFrame& frame) {
    Text name;
    Text package;
    if (frame.address() != 0) {
        std::array<__u64, VALUE_WORDS> head{};
        read_perl_words(&memory, frame.address(), head.data(), head.size());
        const perl_name found = perl_name_of(&memory, head.data());
        name = read_text(memory, found.text);
        if (!frame.has(FRAME_IS_LEXICAL)) {
            package = read_text(memory, perl_package_text(&memory, &layout, found.package));
        }
    }
    Text file = read_text(memory, ADDRESS_OF(frame.file));
    const uint64_t print = mix(print_of_perl_name(name.print, package.print), file.print);
    if (PERL_PRINT(print) != frame.whole_print()) {
        return std::nullopt;
    }
    Code code{.name = in_utf8(name.bytes), .file = std::move(file.bytes)};
    if (frame.address() != 0 && !frame.has(FRAME_IS_LEXICAL)) {
        code.name.insert(0, (package.bytes.empty() ? "__ANON__" : in_utf8(package.bytes)) + "::");
    }
    return code;
}

}  // namespace erecord
