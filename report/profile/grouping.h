#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/profile/profile.h"
#include "report/profile/source_files.h"

namespace ereport {

// What --by asks for.
struct Grouping {
    enum class By {
        kFunction,
        kLine,
        kFile,
        kModule,
        kProcess,
        kThread,
        kCommand,
        kCpu,
        kAge,
        kCause,
        kLock,
        kCgroup,
        kHost,
        kLabel
    };
    By by = By::kFunction;
    std::string label_key;

    // For help and hints.
    static constexpr std::string_view kOfFrames = "function (default), line, file, module";
    static constexpr std::string_view kOfSamples =
        "process, thread, command, cpu, age, cause, lock, cgroup, host or label:KEY";
    // For an output of whole stacks.
    static std::string help_for_stacks();

    // Throws a usage Error.
    static Grouping parse(std::string_view text);
    // Whether it sorts frames into groups, rather than whole samples.
    bool is_of_frames() const { return by <= By::kModule; }
    bool is_of_waits() const { return by == By::kCause || by == By::kLock; }
    void add_needs_to(Detail& detail) const;
    // As it is typed.
    std::string word() const;
    // A heading, such as "FUNCTION".
    std::string title() const;
    // Where the captures lack what it groups by.
    std::optional<Warning> warning_about(const Profile& profile) const;
};

// What the members of a group have in common. The rest is 0.
struct Group {
    TextId name = 0;
    uint32_t module = 0;
    TextId file = 0;
    uint32_t number = 0;  // a line, a pid, a tid, a CPU plus one, a class of ages, or a cause
    uint32_t process = 0;

    bool operator==(const Group&) const = default;
};

class Groups {
public:
    Groups(const Profile& profile, Grouping grouping);

    uint32_t size() const { return groups_.size(); }
    const Group& operator[](uint32_t id) const { return groups_[id]; }
    // The group of each frame, or of each thread where the grouping is not of frames.
    const std::vector<uint32_t>& members() const { return members_; }
    const Grouping& grouping() const { return grouping_; }

    // "parse", "parse parser.c:12", "libc.so.6", "redis-server (4711)".
    std::string name(uint32_t id) const;
    // Where to find it: a module, an interpreter's source file, a thread's process. May be empty.
    std::string place(uint32_t id) const;
    // A heading for that.
    std::string_view place_title() const;

private:
    Group group_of_frame(uint32_t id) const;
    Group group_of_thread(const Thread& thread) const;

    const Profile& profile_;
    Grouping grouping_;
    SourceFiles files_;
    bool has_command_lines_;
    Table<Group> groups_;
    std::vector<uint32_t> members_;
};

}  // namespace ereport
