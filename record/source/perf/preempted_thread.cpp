#include "record/source/perf/preempted_thread.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "bpf/arch/chosen_arch.h"
#include "record/source/perf/musl_threads.h"
#include "record/system/files.h"
#include "record/system/proc/stat_line.h"

namespace erecord {
namespace {

constexpr size_t kComparedBytes = 1024;
constexpr uint32_t kTurnsPerSearch = 8;

ecap::UniqueFd open_of_thread(uint32_t pid, uint32_t tid, std::string_view name) {
    std::array<char, 64> path{};
    fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/task/{}/{}", pid, tid, name);
    return ecap::UniqueFd(::open(path.data(), O_RDONLY | O_CLOEXEC));
}

std::string_view read_into(std::span<char> room, const ecap::UniqueFd& file, uint64_t offset = 0) {
    const ssize_t got = ::pread(file.get(), room.data(), room.size(), static_cast<off_t>(offset));
    return {room.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))};
}

PreemptedThread::Status read_thread_status(const ecap::UniqueFd& file) {
    constexpr uint64_t kForkedFlag = 0x40;
    using enum StatLine::Field;
    std::array<char, 1024> room;
    const StatLine line(read_into(room, file));
    if (!line.is_valid()) {
        return {};
    }
    return {.cpu = static_cast<int>(line.number(kCpu)),
            .is_real_time = line.text(kPriority).starts_with('-'),
            .was_forked = (line.number(kFlags) & kForkedFlag) != 0,
            .main_stack_end = line.number(kStackEnd)};
}

}  // namespace

Schedule Schedule::read(const ecap::UniqueFd& file) {
    std::array<char, 64> room;
    std::string_view rest = read_into(room, file);
    const auto next = [&rest] { return to_number(take_until(rest, ' ')); };
    return {next(), next(), next()};
}

bool PreemptedThread::turn_to(const PerfSample& sample) {
    char byte = 0;
    // Files that were opened before an exec, or for an earlier thread of that number, read nothing.
    const auto is_readable = [&] {
        run_time_ns_ = Schedule::read(schedule_).running_ns;
        return run_time_ns_ != 0 && read(&byte, 1, sample.sp) != 0;
    };
    if (!(tid_ == sample.tid && is_readable()) &&
        !(open(sample.pid, sample.tid) && is_readable())) {
        return false;
    }
    thread_pointer_ = thread_pointer_ ? thread_pointer_ : find_glibc_thread();
    thread_pointer_ = thread_pointer_ ? thread_pointer_ : search_musl(sample.pid);
    return true;
}

bool PreemptedThread::open(uint32_t pid, uint32_t tid) {
    tid_ = tid;
    thread_pointer_ = 0;
    schedule_ = open_of_thread(pid, tid, "schedstat");
    status_ = open_of_thread(pid, tid, "stat");
    // Unlike process_vm_readv, it does not wait for a target that handles its own page faults.
    memory_ = open_of_thread(pid, tid, "mem");
    leader_ = pid == tid ? read_thread_status(status_)
                         : read_thread_status(open_of_thread(pid, pid, "stat"));
    return schedule_ && status_ && memory_;
}

uint64_t PreemptedThread::read(void* to, uint64_t bytes, uint64_t address) const {
    return read_into({static_cast<char*>(to), bytes}, memory_, address).size();
}

bool PreemptedThread::has_stack_of(const PerfSample& sample) const {
    std::array<char, kComparedBytes> room;
    const std::string_view copied = sample.stack.substr(0, room.size());
    return read_into(std::span(room).first(copied.size()), memory_, sample.sp) == copied;
}

// No perf sample has it. But glibc tells the kernel of a list that lies at a fixed place from it.
uint64_t PreemptedThread::find_glibc_thread() const {
    uint64_t list = 0;
    uint64_t copy = 0;
    size_t list_bytes = 0;
    if (::syscall(SYS_get_robust_list, tid_, &list, &list_bytes) == 0 && list != 0) {
        read(&copy, sizeof(copy), list - GLIBC_ROBUST_LIST + GLIBC_SELF_POINTER);
    }
    copy -= GLIBC_SELF_POINTER_LEADS_TO;
    return copy == list - GLIBC_ROBUST_LIST ? copy : 0;
}

// A search that has failed is repeated only now and then, as it holds the thread up.
uint64_t PreemptedThread::search_musl(uint32_t pid) {
    if (std::exchange(musl_.pid, pid) != pid) {
        musl_ = {pid};
    }
    if (musl_.turns_to_skip > 0) {
        --musl_.turns_to_skip;
        return 0;
    }
    if (musl_.first == 0) {
        musl_.first = find_first_musl_thread(memory_, open_of_thread(pid, tid_, "auxv"));
    }
    const uint64_t found =
        musl_.first ? find_musl_thread(memory_, open_of_thread(pid, tid_, "status"), musl_.first)
                    : 0;
    musl_ = found ? musl_ : MuslSearch{.pid = pid, .turns_to_skip = kTurnsPerSearch};
    return found;
}

// In this order. A thread that is on the caller's CPU is not running, so any time that it has run
// has been added up by then.
std::optional<PreemptedThread::Status> PreemptedThread::confirm_standstill(int cpu) const {
    const Status status = read_thread_status(status_);
    return status.cpu == cpu && Schedule::read(schedule_).running_ns == run_time_ns_
               ? std::optional(status)
               : std::nullopt;
}

}  // namespace erecord
