// record_case FOLDER PID kernel|recorder: records a process that has stopped loading code. The
// folder gets the case, and as live.ecap what the stages made of it at the time.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "record/process/live/live_host.h"
#include "record/session/backend.h"
#include "record/source/bpf/bpf_source.h"
#include "tests/replay/case_file.h"
#include "tests/stages/capture_maker.h"

namespace erecord {
namespace {

constexpr uint64_t kSamples = 400;

struct TappedMemory final : ProcessMemory {
    TappedMemory(std::unique_ptr<ProcessMemory> of, FakeHost::Life& into)
        : live(std::move(of)), life(into) {}

    bool is_open() const override { return live->is_open(); }
    bool was_refused() const override { return live->was_refused(); }
    size_t read(uint64_t address, void* to, size_t bytes) const override {
        const size_t got = live->read(address, to, bytes);
        if (std::string& kept = life.memory[address]; got > kept.size()) {
            kept.assign(static_cast<const char*>(to), got);
        }
        return got;
    }

    std::unique_ptr<ProcessMemory> live;
    FakeHost::Life& life;
};

class TappedHost final : public LiveHost {
public:
    TappedHost(LiveSource& source, FakeHost& answers, std::filesystem::path folder)
        : LiveHost([&source](uint64_t address) { return source.kernel_symbol(address); }),
          answers_(answers),
          folder_(std::move(folder)) {}

    Snapshot snapshot(uint32_t pid) override {
        return answers_.lives[pid].shown = LiveHost::snapshot(pid);
    }
    std::unique_ptr<ProcessMemory> open_memory(uint32_t pid, uint32_t tid) override {
        return std::make_unique<TappedMemory>(LiveHost::open_memory(pid, tid), answers_.lives[pid]);
    }
    std::optional<FoundFile> find_mapped_file(uint32_t pid, const RootDirectory& root,
                                              const MappedRange& range,
                                              uint64_t mapped_ns) override {
        const auto [file, is_new] =
            answers_.files.try_emplace(range.path, std::to_string(answers_.files.size()));
        if (is_new) {
            std::filesystem::copy_file(range.path, folder_ / file->second);
        }
        return LiveHost::find_mapped_file(pid, root, range, mapped_ns);
    }
    std::string vdso() override { return answers_.vdso_image = LiveHost::vdso(); }
    KernelImage kernel_image() override { return answers_.image = LiveHost::kernel_image(); }
    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override {
        std::optional<KernelSymbol> symbol = LiveHost::kernel_symbol(address);
        if (symbol) {
            answers_.kernel_symbols[address] = *symbol;
        }
        return symbol;
    }

private:
    FakeHost& answers_;
    std::filesystem::path folder_;
};

struct TappedSource final : EventSource, EventSink {
    TappedSource(EventSource& of, Tape& into) : live(of), tape(into) {}

    void drain(EventSink& sink) override {
        next = &sink;
        live.drain(*this);
    }
    void end_period(EventSink& sink, bool ends_segment) override {
        next = &sink;
        live.end_period(*this, ends_segment);
    }
    void on_event(const RawEvent& event) override {
        tape.events.push_back(TapedEvent::of(event));
        next->on_event(event);
    }
    void on_count(const RawCount& count) override {
        tape.events.push_back(TapedEvent::of(count));
        next->on_count(count);
    }

    EventSource& live;
    Tape& tape;
    EventSink* next = nullptr;
};

void record_case(const std::filesystem::path& folder, uint32_t pid, UnwindMode unwind) {
    const Options options{
        .pids = {pid}, .sampling = {.frequency_hz = 1999}, .backend = BackendChoice::kBpf};
    const Targets targets = Targets::resolve(options, 0);
    const Cpus cpus({});
    Poller poller;
    const Backend backend = Backend::open(options, targets, cpus, poller);

    Case recorded{.elf_machine = native_arch().elf_machine, .pid = pid};
    TappedHost host(*backend.source, recorded.host, folder);
    TappedSource source(*backend.source, recorded.tape);
    recorded.start_ns = host.now_ns();
    Pipeline pipeline({.start_ns = recorded.start_ns,
                       .process = {.pids = {pid}},
                       .stack = {.max_depth = options.sampling.max_depth, .unwind = unwind}},
                      source, *backend.events, host, &backend.bpf->walker());
    pipeline.take_up_targets();
    backend.source->sample_on(cpus.sampled());
    while (backend.source->totals().taken < kSamples && host.has_process(pid)) {
        ::usleep(2000);
        pipeline.drain();
    }
    backend.source->stop();
    std::ofstream(folder / "live.ecap", std::ios::binary) << CaptureMaker(pipeline).finish();
    recorded.host.time_ns = host.now_ns();
    recorded.save(folder);
}

}  // namespace
}  // namespace erecord

int main(int argc, char** argv) {
    using enum erecord::UnwindMode;
    const std::vector<std::string> words(argv + 1, argv + argc);
    try {
        erecord::record_case(words.at(0), std::stoul(words.at(1)),
                             words.at(2) == "kernel" ? kKernel : kRecorder);
    } catch (const std::exception& error) {
        fmt::print(stderr, "record_case: {}\n", error.what());
        return 1;
    }
}
