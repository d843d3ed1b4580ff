// The stage that reads a thread's request labels. The recorder loads it for each event, as that
// event's type of program, and only where labels are wanted.

#include "bpf/labelling_runtimes.h"
#include "bpf/labels/thread_context.h"

SEC("perf_event")
int stage(void* context) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    const struct label_layout* layout = labels_of(sample);
    if ((layout->way != CONTEXT_NONE || layout->of_runtime) && push_word(sample, 0)) {
        sample->header.label_words = 1;
        if (layout->way != CONTEXT_NONE) {
            add_thread_context(sample);
        }
        if (layout->of_runtime) {
            add_runtime_labels(sample, layout->of_runtime);
        }
    }
    sample->next_stage = sample->stage_after_labels;
    go_to_next_stage(context, sample);
    go_to_last_stage(context, sample);
    return 0;
}
