#include "report/symbols/runtime_table.h"

#include <fmt/format.h>

namespace ereport {
namespace {

Warning unreadable(std::string_view path, std::string_view part) {
    return {fmt::format("the Go {} of {} cannot be read, so frames or lines may be missing", part,
                        path),
            "the file is damaged, or is from a Go release that is newer than this ereport"};
}

struct UnseenHeap {
    std::string_view runtime;
    std::string_view message;
    std::string_view hint;
};

constexpr UnseenHeap kUnseenHeaps[] = {
    {"jvm", "the JVM's managed heap cannot be seen, only its native memory",
     "for Java objects, take a heap dump with jcmd"},
    {"node", "V8's managed heap cannot be seen, only Node's native memory",
     "for JavaScript objects, run node --heap-prof"},
    {"dotnet", ".NET's managed heap cannot be seen, only its native memory",
     "for managed objects, use dotnet-gcdump"},
    {"python", "Python's small objects cannot be seen, only the whole arenas that hold them",
     "to see each, run the program with PYTHONMALLOC=malloc"},
    {"ruby", "Ruby's object slots cannot be seen, only the whole pages that hold them",
     "for objects, use ObjectSpace.trace_object_allocations"},
    {"php", "PHP's own allocator cannot be seen, only the whole chunks that it takes",
     "to see each block, run the program with USE_ZEND_ALLOC=0"},
};

}  // namespace

bool is_allocator(std::string_view function) {
    return function.starts_with("runtime.mallocgc") || function.starts_with("runtime.mProf_Malloc");
}

bool wraps_allocator(std::string_view function) {
    constexpr std::string_view kNew = "operator new";
    if (function.starts_with(kNew)) {
        return function == kNew || function.find_first_of("([ ", kNew.size()) == kNew.size();
    }
    // As in Go's own heap profiles.
    return function.starts_with("runtime.") || function.starts_with("internal/runtime/");
}

std::optional<Warning> warning_about_heap(std::string_view runtime) {
    for (const UnseenHeap& heap : kUnseenHeaps) {
        if (heap.runtime == runtime) {
            return Warning{std::string(heap.message), std::string(heap.hint)};
        }
    }
    return std::nullopt;
}

std::optional<RuntimeTable> RuntimeTable::open(const ElfFile& file,
                                               std::vector<Warning>& warnings) {
    RuntimeTable opened;
    opened.table_ = ecap::GoTable::open(file.elf());
    if (opened.table_) {
        opened.path_ = file.name();
        return opened;
    }
    if (file.view().section(".gopclntab")) {
        warnings.push_back(unreadable(file.name(), "function table"));
    }
    return std::nullopt;
}

void RuntimeTable::add_frames(ecap::ElfAddress address, std::vector<FrameView>& frames) {
    const std::vector<ecap::GoFrame> found = table_->frames(address);
    for (const ecap::GoFrame& frame : found) {
        frames.push_back(
            {frame.function, frame.function, frame.file, frame.line, frame.start_line});
    }
    lost_frames_ = lost_frames_ || (!found.empty() && found.back().file.empty());
}

void RuntimeTable::add_warnings(std::vector<Warning>& warnings) const {
    if (lost_frames_) {
        warnings.push_back(unreadable(path_, "line or inlining data"));
    }
}

}  // namespace ereport
