/* What a scan has to say of the dump as a whole. */
#include "core/base/text.h"
#include "core/readers/tensorflow/v2/tf2.h"

#define KEEP_EVERYTHING "circular_buffer_size=-1"

enum { DEFAULT_CIRCULAR_BUFFER = 1000 };

static void review_missing_ops(const struct tf2 *tf2)
{
    const char *topic = "ops that the graphs lack", *example = NULL;
    size_t count = 0;
    for (size_t i = 0; i < tf2->tensors.count; i++) {
        const struct tf2_tensor *tensor = tf2->tensors.items[i];
        if (tensor->graph && !tensor->order->number && !count++)
            example = tensor->series->name;
    }
    if (count)
        td_dump_warn(tf2->dump, topic, "%s: the recorded graphs lack the op of %zu traced tensor%s, such as %s",
                     td_dump_path(tf2->dump), count, td_plural(count), example);
    else
        td_dump_retract(tf2->dump, topic);
}

static bool fills_the_buffer(const struct tf2_file *file)
{
    return file->records == DEFAULT_CIRCULAR_BUFFER && !file->cut;
}

/* Nothing marks a loss. The signs are a file of exactly the buffer's size, and a step that ended before any trace. */
static void review_circular_buffer(const struct tf2 *tf2, const struct tf2_set *set)
{
    const struct tf2_file *traces = &set->files[TF2_TRACES_FILE], *executions = &set->files[TF2_EXECUTIONS_FILE];
    struct tf2_program *program = set->program;
    const struct tf2_graph *step = program->step;
    bool starts_late = traces->records && step && step->calls.count && *step->calls.items < program->first_trace_time;
    bool never_flushed = !program->live && set->files[TF2_FRAMES_FILE].size && !traces->size && !executions->size &&
                         program->first_trace_time == INT64_MAX;
    const struct tf2_file *wrapped = starts_late || fills_the_buffer(traces) ? traces
                                     : fills_the_buffer(executions)          ? executions
                                                                             : NULL;
    program->start_dropped |= wrapped == traces;
    char *topic = td_sprintf("the circular buffer of %s", set->name);
    if (wrapped)
        td_dump_warn(tf2->dump, topic,
                     "%s: the circular buffer has probably dropped the start; record with " KEEP_EVERYTHING
                     " to keep it",
                     wrapped->path);
    else if (never_flushed)
        td_dump_warn(tf2->dump, topic,
                     "%s: no op is recorded; the circular buffer is written only at exit, unless you record "
                     "with " KEEP_EVERYTHING,
                     traces->path);
    else
        td_dump_retract(tf2->dump, topic);
    free(topic);
}

void td_tf2_note_mode(struct tf2 *tf2, uint64_t mode)
{
    if (mode <= TF2_FULL_TENSOR)
        tf2->modes |= 1U << mode;
}

void td_tf2_review(struct tf2 *tf2, struct td_scan *scan)
{
    for (unsigned mode = 0; mode <= TF2_FULL_TENSOR; mode++)
        if (tf2->modes >> mode & 1 && td_tf2_mode_name(mode))
            td_scan_add_fact(scan, (struct td_fact){ TD_DETAIL, "mode", td_tf2_mode_name(mode) });
    review_missing_ops(tf2);
    td_tf2_choose_steps(tf2);
    for (uint32_t i = 0; i < tf2->sets.count; i++)
        if (tf2_set_at(tf2, i)->program)
            review_circular_buffer(tf2, tf2_set_at(tf2, i));
}
