#include "record/session/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <charconv>

#include "format/base/error.h"
#include "format/base/limits.h"
#include "format/base/units.h"
#include "format/capture/series.h"
#include "record/model/event_types.h"
#include "record/session/event_options.h"
#include "record/session/target_options.h"
#include "record/source/bpf/map_sizes.h"
#include "record/system/cpus.h"

namespace erecord {
namespace {

constexpr const char* kIntroduction =
    R"(Examples:
  erecord -- ./server --port 80        a command and all its descendants
  erecord -p 1234 --duration 30s       a running process
  erecord -p 1234 --children           a server and the workers that it already has
  erecord --name '^postgres$'          processes of that name, now or later
  erecord --unit nginx -- sleep 10     a systemd unit, for ten seconds
  erecord --container 3f2a9c1b         a container, by the start of its id
  erecord -a -F 49 -o box.ecap         the whole machine, until Ctrl-C
  erecord -p 1234 --flight 30s         the last 30 s, whenever SIGUSR1 comes
  erecord -e alloc -- ./server         what allocates memory, and what leaks
  erecord -p 1234 --off-cpu            also why threads wait, for `ereport waits`
  erecord -e page-faults -- ./server   where a counter counts, or a tracepoint fires
  erecord --check                      what this kernel and these privileges allow
  ereport profile.ecap                 then read the capture, on any machine

Samples where programs spend CPU time, wait or allocate, into a small capture that holds no stack bytes.
)";
constexpr const char* kClosing =
    R"(Durations read 500ms, 30s, 5m, 1h or bare seconds; sizes read 64M, 64MiB or bare bytes.
Exit status: the command's own; 125 when erecord fails; 126 or 127 when the command cannot run.)";
constexpr const char* kSeeHelp = "`erecord --help` lists the options";

constexpr uint32_t kHighestFrequency = 100'000;
static_assert(kHighestDepth <= ecap::limits::kStackDepth);

// In the order of their enums.
constexpr std::array kUnwindModes = {"auto", "kernel", "recorder"};
constexpr std::array kBackends = {"auto", "bpf", "perf"};
constexpr uint64_t kShortestFileNs = 100'000'000;

// The options that need more reading than CLI11 gives them.
struct Words {
    TargetWords targets;
    EventWords events;
    std::vector<std::string> map_sizes, labels;
    std::optional<std::string> frequency, max_depth, duration, cpus;
    std::optional<std::string> flight, rotate, keep, on_file, max_size, max_overhead;
    std::string unwind = "auto";
    std::string backend = "auto";
};

uint32_t parse_number(std::string_view text, std::string_view option, uint32_t highest) {
    const std::string digits = CLI::detail::trim_copy(std::string(text));
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || *end != '\0' || number < 1 || number > highest) {
        throw ecap::Error(
            fmt::format("{}: '{}' is not a whole number from 1 to {}", option, text, highest),
            kSeeHelp);
    }
    return number;
}

uint64_t parse_positive_duration(const std::string& text, std::string_view option) {
    const auto duration = ecap::parse_duration(text, option);
    if (duration.count() == 0) {
        throw ecap::Error(fmt::format("{} must be longer than 0", option),
                          "write 500ms, 30s, 5m, 1h or bare seconds");
    }
    return duration.count();
}

uint64_t parse_file_duration(const std::string& text, std::string_view option) {
    const uint64_t duration_ns = parse_positive_duration(text, option);
    if (duration_ns < kShortestFileNs) {
        throw ecap::Error(fmt::format("{}: {} is too short", option, text), "give at least 100ms");
    }
    return duration_ns;
}

template <typename Choice>
Choice parse_choice(const std::string& text, std::string_view option,
                    const std::array<const char*, 3>& names) {
    const auto* name =
        std::ranges::find(names, CLI::detail::to_lower(CLI::detail::trim_copy(text)));
    if (name == names.end()) {
        throw ecap::Error(fmt::format("{}: '{}' is not a choice", option, text),
                          fmt::format("choose one of {}", fmt::join(names, ", ")));
    }
    return static_cast<Choice>(name - names.begin());
}

std::pair<std::string, std::string> parse_pair(const std::string& text, std::string_view option,
                                               std::string_view example) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
        throw ecap::Error(fmt::format("{}: '{}' has no name before an '='", option, text),
                          fmt::format("write {} {}", option, example));
    }
    return {text.substr(0, equals), text.substr(equals + 1)};
}

void add_labels(const std::vector<std::string>& words, Options& options) {
    namespace limits = ecap::limits;
    const auto refuse = [](std::string_view what, const std::string& limit) {
        throw ecap::Error(fmt::format("--label: {} the limit of {}", what, limit),
                          "give fewer or shorter labels");
    };
    for (const std::string& word : words) {
        auto pair = parse_pair(word, "--label", "service=checkout");
        if (std::max(pair.first.size(), pair.second.size()) > limits::kNameBytes) {
            refuse("a key or value is longer than", ecap::format_size(limits::kNameBytes));
        }
        std::erase_if(options.labels, [&](const auto& old) { return old.first == pair.first; });
        options.labels.push_back(std::move(pair));
        if (options.labels.size() > limits::kListEntries) {
            refuse("there are more labels than", ecap::format_count(limits::kListEntries));
        }
    }
    size_t bytes = 0;
    for (const auto& [key, value] : options.labels) {
        bytes += key.size() + value.size();
    }
    if (bytes > limits::kLabelBytes) {
        refuse("together they are longer than", ecap::format_size(limits::kLabelBytes));
    }
}

void declare(CLI::App& app, Options& options, Words& words) {
    const auto add = [&app](const char* group, const char* name, const char* value, auto& target,
                            const char* help) {
        return app.add_option(name, target, help)
            ->group(group)
            ->type_name(value)
            ->allow_extra_args(false);
    };
    const char* group = "What to record";
    add(group, "-p,--pid", "PID[,PID...]", words.targets.pids,
        "Running processes, and children born later; also -p 1 2 3");
    app.add_flag("--children", options.children, "With -p: also the descendants that already run")
        ->group(group);
    add(group, "--name", "REGEX", words.targets.names,
        "Processes whose name matches, now or later, and their descendants");
    add(group, "--unit", "NAME", words.targets.units,
        "A systemd service, template, scope or slice");
    add(group, "--container", "ID", words.targets.containers,
        "A Docker, containerd, CRI-O or Podman container; a prefix will do");
    add(group, "--cgroup", "PATH", words.targets.cgroup, "A cgroup v2 and those below it");
    app.add_flag("-a,--all-cpus", options.whole_machine, "The whole machine")->group(group);
    app.add_flag("--check", options.check, "Record nothing; say what is possible here")
        ->group(group);

    group = "Sampling";
    add(group, "-e,--event", "EVENT[,EVENT...]", words.events.events,
        "cpu (the default), waits, alloc, a counter or a tracepoint; see -e list");
    add(group, "--alloc-interval", "SIZE", words.events.alloc_interval,
        "Mean bytes between sampled allocations (512K)");
    add(group, "-F,--freq", "HZ", words.frequency,
        "Samples per second of CPU time, or of a counter (99)");
    add(group, "-c,--count", "N", words.events.period,
        "One sample in N events of a counter, instead of -F");
    add(group, "--request-labels", "KEY[,KEY...]", words.events.label_keys,
        "Keep these labels that the program sets on its threads");
    add(group, "--duration", "T", words.duration, "Stop after this long");
    add(group, "-C,--cpu", "CPUS", words.cpus, "Only these CPUs, such as 0,2-3");
    add(group, "--user", "NAME", options.user, "Run the command as this user");
    add(group, "--max-depth", "N", words.max_depth, "Frames kept, from the leaf (2048)");
    for (const EventType& type : kEventTypes) {
        if (!type.report.flag.empty()) {
            app.add_flag(std::string(type.report.flag), words.events.flags[series_of(type)],
                         fmt::format("Also record {}: -e {},{}", type.report.description,
                                     kDefaultEvent.name, type.name))
                ->group(group);
        }
    }
    add(group, "--waker-threshold", "T", words.events.waker_threshold,
        "Of waits this long, also record who ends them (1ms)");
    app.add_flag("--no-wakers", words.events.wants_no_wakers, "Record no waker")->group(group);

    group = "Leaving it running";
    add(group, "--flight", "T", words.flight,
        "Keep the last T in memory; SIGUSR1 and the end each write it");
    add(group, "--rotate", "T", words.rotate, "A new self-contained file every T");
    add(group, "--keep", "N", words.keep, "Delete all but the newest N files");
    add(group, "--on-file", "PROGRAM", words.on_file,
        "Run it with the path of each finished file, with no shell");
    add(group, "--max-size", "SIZE", words.max_size, "Stop at this size, or rotate with --rotate");
    add(group, "--max-overhead", "PERCENT", words.max_overhead,
        "Sample less while the cost passes this share of the targets' CPU");

    group = "Output";
    add(group, "-o,--output", "FILE", options.output.path,
        "The capture (profile.ecap); - is standard output");
    add(group, "--label", "KEY=VALUE", words.labels, "Store a label; repeatable");
    app.add_flag("--args", options.keeps_arguments, "Also store command lines, secrets and all")
        ->group(group);
    app.add_flag("--embed-symbols", options.embeds_symbols,
                 "Also store the names of sampled functions")
        ->group(group);
    app.add_flag("--timeline", options.sampling.timeline, "Store the exact time of every sample")
        ->group(group);
    app.add_flag("-q,--quiet", options.quiet, "Print only errors and losses")->group(group);
    app.add_flag("-v,--verbose", options.sampling.verbose, "Print details")->group(group);

    group = "Tuning";
    add(group, "--backend", "auto|bpf|perf", words.backend, "perf needs no BPF and no root");
    add(group, "--unwind", "auto|kernel|recorder", words.unwind,
        "Where stacks are walked; the stacks are the same");
    add(group, "--map-size", "NAME=N", words.map_sizes,
        "pids, counts, stacks, rules, waiters, sums, blocks (entries) or ring (bytes); repeatable");

    // Habits from perf record. Stacks and compression are always on.
    app.add_flag("-g,-z")->group("");
    app.add_option("--call-graph")->expected(1)->group("");
}

void interpret(const Words& words, Options& options) {
    interpret_targets(words.targets, options);
    interpret_events(words.events, options.sampling);
    if (words.frequency) {
        options.sampling.frequency_hz = parse_number(*words.frequency, "-F", kHighestFrequency);
    }
    if (words.max_depth) {
        options.sampling.max_depth = parse_number(*words.max_depth, "--max-depth", kHighestDepth);
    }
    if (words.duration) {
        options.duration_ns = parse_positive_duration(*words.duration, "--duration");
    }
    if (words.max_overhead) {
        options.sampling.max_overhead_percent =
            ecap::parse_percent(*words.max_overhead, "--max-overhead");
    }
    if (words.cpus) {
        options.cpus = parse_cpu_list(*words.cpus);
    }
    add_labels(words.labels, options);
    for (const std::string& size : words.map_sizes) {
        const auto [name, value] = parse_pair(size, "--map-size", "ring=16M");
        options.sampling.map_sizes[name] = ecap::parse_size(value, "--map-size " + name);
    }
    validate_map_sizes(options.sampling.map_sizes);
    options.unwind = parse_choice<UnwindMode>(words.unwind, "--unwind", kUnwindModes);
    options.sampling.copies_every_stack = options.unwind == UnwindMode::kRecorder;
    options.backend = parse_choice<BackendChoice>(words.backend, "--backend", kBackends);
    options.output.flight_ns = words.flight ? parse_file_duration(*words.flight, "--flight") : 0;
    options.output.rotate_ns = words.rotate ? parse_file_duration(*words.rotate, "--rotate") : 0;
    options.output.keep_files = words.keep ? parse_number(*words.keep, "--keep", INT32_MAX) : 0;
    options.output.on_file = words.on_file.value_or("");
    if (words.on_file && (words.on_file->empty() || options.output.path == "-")) {
        throw ecap::Error("--on-file needs a program, and a file to give it",
                          "write --on-file ./upload -o FILE");
    }
    if (words.max_size &&
        !(options.output.max_bytes = ecap::parse_size(*words.max_size, "--max-size"))) {
        throw ecap::Error("--max-size must be more than 0", "write a size such as 64M");
    }
}

void check_combination(const Options& options) {
    if (options.records_command() && options.command.empty() && !options.check) {
        throw ecap::Error("nothing to record",
                          "give a target: `erecord -- COMMAND`, -p PID, --name REGEX, --unit NAME, "
                          "--container ID, --cgroup PATH or -a");
    }
    if (!options.user.empty() && options.command.empty()) {
        throw ecap::Error("--user needs a command to run", "write erecord --user NAME -- COMMAND");
    }
    if (options.output.flight_ns && options.output.rotate_ns) {
        throw ecap::Error("--flight and --rotate exclude each other", "give one of them");
    }
    const bool writes_series = options.output.is_series();
    if (options.output.keep_files && !writes_series) {
        throw ecap::Error("--keep needs a series of files", "add --rotate T or --flight T");
    }
    if (writes_series && (options.output.path == "-" || options.output.path.ends_with('/'))) {
        throw ecap::Error("--flight and --rotate need a name for their files",
                          "write -o DIR/NAME.ecap, which yields DIR/NAME-<UTC time>.ecap");
    }
    if (!options.flag_needing_bpf().empty() && options.backend == BackendChoice::kPerf) {
        throw ecap::Error(fmt::format("{} needs BPF", options.flag_needing_bpf()),
                          "leave out --backend perf");
    }
    if (options.output.path.empty()) {
        throw ecap::Error("-o: no file name given", "write -o FILE, or -o - for standard output");
    }
}

void parse(CLI::App& app, const std::vector<std::string>& words) {
    try {
        app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::ArgumentMismatch&) {
        if (words.back() == "-p" || words.back() == "--pid") {
            refuse_missing_pid();
        }
        throw;
    }
}

// Numbers right after the value of -p are more pids, and not the start of a command.
void parse_with_pid_lists(CLI::App& app, std::vector<std::string> words) {
    while (true) {
        parse(app, words);
        const std::vector<std::string> rest = app.remaining();
        if (rest.empty() || !is_pid_list(rest.front()) || app.parse_order().empty() ||
            app.parse_order().back() != app.get_option("-p")) {
            return;
        }
        words.resize(words.size() - rest.size());
        const auto list_end = std::ranges::find_if_not(rest, is_pid_list);
        for (auto word = rest.begin(); word != list_end; ++word) {
            words.insert(words.end(), {"-p", *word});
        }
        words.insert(words.end(), list_end, rest.end());
    }
}

}  // namespace

std::string Options::flag_needing_bpf() const {
    return !sampling.other_events.empty() ? flag_of(**sampling.other_events.begin())
           : !sampling.label_keys.empty() ? "--request-labels"
                                          : "";
}

std::vector<std::string_view> Options::target_flags() const {
    const std::pair<std::string_view, bool> all[] = {
        {"-p", !pids.empty()},         {"--name", name.has_value()},
        {"--unit", !unit.empty()},     {"--container", !container.empty()},
        {"--cgroup", !cgroup.empty()}, {"-a", whole_machine}};
    std::vector<std::string_view> given;
    for (const auto& [flag, is_given] : all) {
        if (is_given) {
            given.push_back(flag);
        }
    }
    return given;
}

const char* to_string(UnwindMode mode) {
    return kUnwindModes[static_cast<int>(mode)];
}

std::optional<Options> parse_command_line(int argc, char** argv) {
    Options options;
    Words words;
    CLI::App app(kIntroduction, "erecord");
    app.footer(kClosing);
    app.set_version_flag("--version", "erecord " ERECORD_VERSION);
    app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app.get_formatter()->column_width(34);
    app.get_formatter()->label("OPTIONS", "OPTIONS] [-- COMMAND...");
    declare(app, options, words);
    for (const char* repeatable : {"-p", "-e", "--name", "--unit", "--container", "--label",
                                   "--map-size", "--request-labels"}) {
        app.get_option(repeatable)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    // The command is everything after "--", or from the first word that is no option.
    char** const end = argv + argc;
    char** const dashes = std::find(argv + 1, end, std::string_view("--"));
    app.prefix_command();
    try {
        parse_with_pid_lists(app, {argv + 1, dashes});
    } catch (const CLI::Success& done) {
        app.exit(done);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw ecap::Error(error.what(), kSeeHelp);
    }
    if (asks_for_list(words.events.events)) {
        fmt::print("{}", describe_events());
        return std::nullopt;
    }
    options.command = app.remaining();
    if (!options.command.empty() && options.command[0].starts_with('-')) {
        throw ecap::Error(fmt::format("unknown option {}", options.command[0]), kSeeHelp);
    }
    if (dashes != end) {
        options.command.insert(options.command.end(), dashes + options.command.empty(), end);
    }
    words.events.has_frequency = words.frequency.has_value();
    interpret(words, options);
    for (const char* alias : {"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}) {
        if (options.output.path == alias) {
            options.output.path = "-";
        }
    }
    check_combination(options);
    return options;
}

}  // namespace erecord
