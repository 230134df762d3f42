/* The reader of folders written by tf.debugging.experimental.enable_dump_debug_info, and the way back from a datum
 * to its record. */
#include "core/base/text.h"
#include "core/readers/tensorflow/ops.h"
#include "core/readers/tensorflow/v2/tf2.h"

#include <inttypes.h>

static void *open_dump(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct tf2 *tf2 = TD_NEW(struct tf2, .dump = dump, .sets.item_size = sizeof(struct tf2_set));
    pthread_mutex_init(&tf2->lock, NULL);
    return tf2;
}

static void close_dump(void *self)
{
    struct tf2 *tf2 = self;
    for (size_t i = 0; i < TF2_OPEN_FILES; i++)
        td_bytes_unref(tf2->open_files[i]);
    td_tf2_free_tensors(tf2);
    td_tf2_free_graphs(tf2);
    td_tf2_free_sources(tf2);
    td_tf2_free_sets(tf2);
    pthread_mutex_destroy(&tf2->lock);
    free(tf2);
}

static bool is_eager(const struct td_datum *datum)
{
    return datum->offset & TF2_EAGER;
}

static const char *path_of(const struct tf2 *tf2, const struct td_datum *datum)
{
    return tf2_set_at(tf2, datum->file)->files[is_eager(datum) ? TF2_EXECUTIONS_FILE : TF2_TRACES_FILE].path;
}

static void append_path(void *self, const struct td_datum *datum, struct td_buffer *out)
{
    td_buffer_puts(out, path_of(self, datum));
}

/* A few files stay open, since one holds many datums. */
static struct td_bytes *open_file(struct tf2 *tf2, const struct td_datum *datum, uint64_t end, struct td_error *err)
{
    struct td_bytes **kept = &tf2->open_files[(2 * datum->file + is_eager(datum)) % TF2_OPEN_FILES];
    return td_bytes_open_kept(kept, &tf2->lock, path_of(tf2, datum), end, err);
}

/* The scan has verified the record. Whatever this returns, close the window with close_event(). */
static bool open_event(struct tf2 *tf2, const struct td_datum *datum, struct td_window *window, struct tf2_event *event)
{
    uint64_t start = datum->offset & ~TF2_EAGER, end = start + datum->bytes;
    window->bytes = open_file(tf2, datum, end, window->err);
    if (!window->bytes || !td_bytes_holds(window->bytes, start, datum->bytes, window->err) ||
        !td_tf2_parse_event((struct td_wire){ window, start + TD_RECORD_HEAD, end - TD_RECORD_TAIL }, event))
        return false;
    return (event->time == datum->time && event->kind == (is_eager(datum) ? TF2_EXECUTION : TF2_TRACE)) ||
           td_window_fail(window, "the record at byte %" PRIu64 " has changed since it was indexed", start);
}

static void close_event(struct td_window *window)
{
    td_window_close(window);
    td_bytes_unref(window->bytes);
}

static bool load(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err)
{
    struct td_window window = { .err = err };
    struct tf2_event event;
    struct tf2_outputs outputs;
    bool ok = open_event(self, datum, &window, &event);
    if (ok && is_eager(datum))
        ok = td_tf2_outputs_open(&event.body, &outputs) && td_tf2_load_output(&outputs, datum->series->slot, record);
    else if (ok)
        ok = td_tf2_load_trace(&event.body, record);
    close_event(&window);
    return ok;
}

/* A function that runs under a GradientTape leaves traces too, though its call names no graph. */
static bool has_traces(const struct td_datum *datum, const struct tf2_message *execution)
{
    return tf2_length(execution->text[TF2_EXECUTION_GRAPH]) || td_starts(datum->series->op, "__forward_");
}

static bool eager_inputs(void *self, const struct td_datum *datum, td_inputs *inputs)
{
    struct tf2 *tf2 = self;
    struct td_error ignored;
    struct td_window window = { .err = &ignored };
    struct tf2_event event;
    tf2_numbers ids = { 0 };
    bool known = is_eager(datum) && open_event(tf2, datum, &window, &event) && !has_traces(datum, &event.body) &&
                 td_tf2_parse_numbers(&event.body, TF2_EXECUTION_INPUT_IDS, &ids);
    close_event(&window);
    pthread_mutex_lock(&tf2->lock);
    for (size_t i = 0; known && i < ids.count; i++) {
        td_id producer = td_tf2_find_eager_tensor(tf2_set_at(tf2, datum->file), ids.items[i]);
        bool earlier = producer != TD_NO_ID && td_datum(tf2->dump, producer)->offset < datum->offset;
        TD_PUSH(*inputs, (struct td_datum_input){ earlier ? producer : TD_NO_ID, TD_EDGE_DATA });
    }
    pthread_mutex_unlock(&tf2->lock);
    free(ids.items);
    return known;
}

const struct td_reader td_tf2_reader = {
    .format = { .name = "TensorFlow 2 dump",
                .has_clock = true,
                .has_graph = true,
                .runs_share_timeline = true,
                .ops = &td_tensorflow_ops,
                .health_advice = "dump with FULL_HEALTH or FULL_TENSOR" },
    .recognise = td_tf2_recognise,
    .open = open_dump,
    .close = close_dump,
    .discover = td_tf2_discover,
    .scan = td_tf2_scan,
    .path = append_path,
    .load = load,
    .assign_runs = td_tf2_assign_runs,
    .inputs = eager_inputs,
    .frames = td_tf2_frames,
    .source_files = td_tf2_source_files,
    .source_lines = td_tf2_source_lines,
};
