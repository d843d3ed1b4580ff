#include "record/system/cpus.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "format/base/error.h"
#include "record/system/files.h"

namespace erecord {
namespace {

constexpr const char* kOnlinePath = "/sys/devices/system/cpu/online";
constexpr const char* kDeviceEventsPath = "/sys/kernel/uevent_seqnum";
constexpr unsigned kMostCpus = 65536;

// Whether the file's line differs from `last`, which then holds it.
bool has_new_line(const ecap::UniqueFd& file, std::string& last) {
    char line[4096];
    const ssize_t size = ::pread(file.get(), line, sizeof(line), 0);
    if (size < 2 || std::string_view(line, size - 1) == last) {
        return false;
    }
    last.assign(line, size - 1);
    return true;
}

// The kernel makes this folder anew whenever the CPU comes online.
uint64_t life_of(int cpu) {
    struct stat status {};
    ::stat(fmt::format("/sys/devices/system/cpu/cpu{}/topology", cpu).c_str(), &status);
    return status.st_ino;
}

bool take_cpu(std::string_view& text, unsigned& cpu) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const auto [end, error] = std::from_chars(text.begin(), text.end(), cpu);
    text = {end, text.end()};
    text.remove_prefix(std::min(text.find_first_not_of(" \r\n"), text.size()));
    return error == std::errc() && cpu < kMostCpus;
}

bool take(std::string_view& text, char wanted) {
    const bool found = text.starts_with(wanted);
    text.remove_prefix(found);
    return found;
}

}  // namespace

std::vector<int> parse_cpu_list(std::string_view text) {
    std::set<int> cpus;
    std::string_view rest = text;
    bool valid = true;
    do {
        unsigned first = 0;
        valid = take_cpu(rest, first);
        unsigned last = first;
        valid = valid && (!take(rest, '-') || take_cpu(rest, last)) && first <= last;
        for (unsigned cpu = first; valid && cpu <= last; ++cpu) {
            cpus.insert(static_cast<int>(cpu));
        }
    } while (valid && take(rest, ','));
    if (!valid || !rest.empty()) {
        throw ecap::Error(fmt::format("-C: '{}' is not a list of CPUs", text),
                          "write numbers and ranges, such as 0,2-3");
    }
    return {cpus.begin(), cpus.end()};
}

Cpus::Cpus(std::vector<int> wanted)
    : wanted_(std::move(wanted)),
      file_(open_file(kOnlinePath, O_RDONLY)),
      device_events_file_(open_file(kDeviceEventsPath, O_RDONLY)) {
    if (!file_ || !refresh()) {
        throw ecap::system_error(fmt::format("cannot read {}", kOnlinePath), errno,
                                 "mount sysfs: mount -t sysfs sysfs /sys");
    }
    for (const int cpu : wanted_) {
        if (!std::ranges::binary_search(online_, cpu)) {
            throw ecap::Error(fmt::format("-C: CPU {} is not online", cpu),
                              fmt::format("choose from {}", text_));
        }
    }
}

std::vector<int> Cpus::sampled() const {
    std::vector<int> cpus = online_;
    std::erase_if(cpus, [this](int cpu) {
        return !wanted_.empty() && !std::ranges::binary_search(wanted_, cpu);
    });
    return cpus;
}

bool Cpus::refresh() {
    const bool had_device_event = has_new_line(device_events_file_, device_events_);
    if (!has_new_line(file_, text_) && !had_device_event) {
        return false;
    }
    std::vector<int> cpus = parse_cpu_list(text_);
    drop_returned(cpus);
    return std::exchange(online_, cpus) != cpus;
}

void Cpus::drop_returned(std::vector<int>& cpus) {
    const auto has_returned = [this](int cpu) {
        const uint64_t life = life_of(cpu);
        return std::exchange(lives_[cpu], life) != life && std::ranges::binary_search(online_, cpu);
    };
    if (std::erase_if(cpus, has_returned) != 0) {
        text_.clear();
    }
}

}  // namespace erecord
