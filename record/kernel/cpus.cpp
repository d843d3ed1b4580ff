#include "record/kernel/cpus.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "format/error.h"

namespace erecord {
namespace {

constexpr const char* kOnlinePath = "/sys/devices/system/cpu/online";
constexpr unsigned kMostCpus = 65536;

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
    : wanted_(std::move(wanted)), file_(::open(kOnlinePath, O_RDONLY | O_CLOEXEC)) {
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
    char line[4096];
    const ssize_t size = ::pread(file_.get(), line, sizeof(line), 0);
    if (size < 2 || std::string_view(line, size - 1) == text_) {
        return false;
    }
    text_.assign(line, size - 1);
    online_ = parse_cpu_list(text_);
    return true;
}

}  // namespace erecord
