#include "record/stack/runtime/dotnet/parameter_list.h"

#include <array>
#include <utility>

#include "format/base/byte_reader.h"

namespace erecord::dotnet {
namespace {

enum Element : uint8_t {
    kPointer = 0x0f,
    kReference = 0x10,
    kValueType = 0x11,
    kClass = 0x12,
    kTypeParameter = 0x13,
    kArray = 0x14,
    kInstance = 0x15,
    kFunctionPointer = 0x1b,
    kVector = 0x1d,
    kMethodParameter = 0x1e,
    kRequiredModifier = 0x1f,
    kOptionalModifier = 0x20,
};

// By their element.
constexpr std::array<std::string_view, 0x1d> kKeywords{
    "",     "void",  "bool", "char",  "sbyte", "byte",   "short",          "ushort",
    "int",  "uint",  "long", "ulong", "float", "double", "string",         "",
    "",     "",      "",     "",      "",      "",       "TypedReference", "",
    "nint", "nuint", "",     "",      "object"};

constexpr uint8_t kIsGeneric = 0x10;
constexpr unsigned kMostDepth = 24;
constexpr uint32_t kMostRank = 32;
constexpr uint32_t kMostGenericParameters = 32;
constexpr size_t kMostBytes = 2048;

class Speller {
public:
    Speller(const Metadata& metadata, const MethodRows& rows, std::string_view signature)
        : metadata_(metadata), rows_(rows), reader_(signature) {}

    std::optional<std::string> run() {
        add_method(0);
        return reader_.ok() ? std::optional(text_) : std::nullopt;
    }

private:
    uint32_t number() { return read_compressed(reader_); }

    template <typename Add>
    void add_list(std::string_view brackets, uint32_t count, Add add) {
        text_ += brackets.front();
        for (uint32_t index = 0; index < count && reader_.ok(); ++index) {
            text_ += index != 0 ? ", " : "";
            add(index);
        }
        text_ += brackets.back();
    }

    void add_method(unsigned depth) {
        if (reader_.u8() & kIsGeneric && depth == 0) {
            add_list("<>", number(), [&](uint32_t index) { add_parameter(true, index); });
        }
        const uint32_t count = number();
        const size_t before_result = text_.size();
        const bool was_skipping = std::exchange(is_skipping_, true);
        add_type(depth + 1);
        is_skipping_ = was_skipping;
        text_.resize(before_result);
        add_list("()", count, [&](uint32_t) { add_type(depth + 1); });
    }

    void add_type(unsigned depth) {
        if (depth > kMostDepth || text_.size() > kMostBytes) {
            return reader_.fail();
        }
        switch (const uint8_t element = reader_.u8()) {
            case kPointer:
            case kVector:
                add_type(depth + 1);
                text_ += element == kPointer ? "*" : "[]";
                return;
            case kReference:
                text_ += "ref ";
                return add_type(depth + 1);
            case kValueType:
            case kClass:
                return add_named_type(number());
            case kTypeParameter:
            case kMethodParameter:
                return add_parameter(element == kMethodParameter, number());
            case kArray:
                add_type(depth + 1);
                return add_dimensions();
            case kInstance:
                add_type(depth + 1);
                return add_list("<>", number(), [&](uint32_t) { add_type(depth + 1); });
            case kFunctionPointer:
                text_ += "delegate*";
                return add_method(depth + 1);
            case kRequiredModifier:
            case kOptionalModifier:
                number();
                return add_type(depth + 1);
            default:
                if (element >= kKeywords.size() || kKeywords[element].empty()) {
                    return reader_.fail();
                }
                text_ += kKeywords[element];
        }
    }

    void add_dimensions() {
        const uint32_t rank = number();
        // Their sizes, and then their lower bounds.
        for (int list = 0; list < 2; ++list) {
            for (uint32_t left = number(); left != 0 && reader_.ok(); --left) {
                number();
            }
        }
        if (rank == 0 || rank > kMostRank) {
            return reader_.fail();
        }
        text_ += '[' + std::string(rank - 1, ',') + ']';
    }

    void add_named_type(uint32_t tagged_row) {
        if (is_skipping_) {
            return;
        }
        const uint32_t tag = tagged_row & 3;
        const auto row = metadata_.row(tag == 0 ? kTypeTable : kTypeRefTable, tagged_row >> 2);
        add_text(row && tag < 2 ? metadata_.text((*row)[kTypeNameColumn]) : std::nullopt);
    }

    void add_parameter(bool is_of_method, uint32_t index) {
        enum { kIndexColumn = 0, kOwnerColumn = 2, kNameColumn = 3 };
        if (is_skipping_) {
            return;
        }
        const uint32_t owner = is_of_method ? rows_.method << 1 | 1 : rows_.type << 1;
        const auto first = metadata_.find(kGenericParameterTable, kOwnerColumn, owner);
        const auto row = first && index < kMostGenericParameters
                             ? metadata_.row(kGenericParameterTable, *first + index)
                             : std::nullopt;
        const bool is_it = row && (*row)[kOwnerColumn] == owner && (*row)[kIndexColumn] == index;
        add_text(is_it ? metadata_.text((*row)[kNameColumn]) : std::nullopt);
    }

    // Without the count of parameters that ends a generic type's name.
    void add_text(const std::optional<std::string>& name) {
        if (!name) {
            return reader_.fail();
        }
        text_ += name->substr(0, name->find('`'));
    }

    const Metadata& metadata_;
    const MethodRows& rows_;
    ecap::ByteReader reader_;
    std::string text_;
    // In the result's type, whose names are not worth reading.
    bool is_skipping_ = false;
};

}  // namespace

std::optional<std::string> spell_parameters(const Metadata& metadata, const MethodRows& rows,
                                            std::string_view signature) {
    return Speller(metadata, rows, signature).run();
}

}  // namespace erecord::dotnet
