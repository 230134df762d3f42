/* One pass over what is new in the files of every set. */
#include "core/readers/tensorflow/v2/parallel_records.h"
#include "core/readers/tensorflow/v2/tf2.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORDS_PER_PAUSE = 256 };

const struct tf2_file_type td_tf2_file_types[TF2_FILE_KINDS] = {
    [TF2_METADATA_FILE] = { "metadata", td_tf2_read_metadata, TF2_METADATA, .required = true },
    [TF2_SOURCES_FILE] = { "source_files", td_tf2_read_source, TF2_SOURCE_FILE },
    [TF2_FRAMES_FILE] = { "stack_frames", td_tf2_read_frame, TF2_STACK_FRAME },
    [TF2_GRAPHS_FILE] = { "graphs", td_tf2_read_graph_event },
    [TF2_EXECUTIONS_FILE] = { "execution", td_tf2_read_execution, TF2_EXECUTION, .required = true },
    [TF2_TRACES_FILE] = { "graph_execution_traces", td_tf2_read_trace, TF2_TRACE, .required = true },
};

/* Opening the file, unlike stat(), makes a network file system ask its server. */
static bool examine(const char *path, struct stat *status, struct td_error *err)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return td_fail_errno(err, "%s", path);
    bool ok = fstat(fd, status) == 0 || td_fail_errno(err, "%s", path);
    close(fd);
    return ok && (S_ISREG(status->st_mode) || td_fail(err, "%s: not a regular file", path));
}

/* A fault of the file as a whole. The topic is its path. */
static void note_unreadable(struct tf2 *tf2, const struct tf2_set *set, enum tf2_file_kind kind,
                            const struct td_error *err)
{
    const struct tf2_file *file = &set->files[kind];
    bool missing = !file->mark.offset && access(file->path, F_OK) != 0;
    if (missing && set->live)
        return;
    if (missing && !td_tf2_file_types[kind].required)
        td_dump_warn(tf2->dump, file->path, "%s", err->message);
    else
        td_dump_damage(tf2->dump, file->path, "%s", err->message);
}

/* Takes the sizes of the files, last kind first, so that graphs and stacks are at least as new as what names them.
 * The writer may leave the tail of one file unwritten for hours, so it is the newest that tells whether it lives. */
static void measure_set(struct tf2 *tf2, struct tf2_set *set, struct td_error *faults)
{
    const char *newest = NULL;
    time_t newest_time = 0;
    for (int kind = TF2_FILE_KINDS - 1; kind >= 0; kind--) {
        struct tf2_file *file = &set->files[kind];
        struct stat status;
        file->present = examine(file->path, &status, &faults[kind]);
        if (!file->present)
            continue;
        if (!newest || status.st_mtime > newest_time) {
            newest = file->path;
            newest_time = status.st_mtime;
        }
        file->size = status.st_size;
        if (file->size < file->mark.offset)
            file->present = td_fail(&faults[kind], "%s: the file shrank after it was read", file->path);
    }
    bool live = newest && td_dump_awaits(tf2->dump, newest, &(struct td_error){ .kind = TD_CUT });
    tf2->steps_changed |= live != set->live;
    set->live = live;
}

static void measure(struct tf2_pass *pass)
{
    struct tf2 *tf2 = pass->tf2;
    /* A client's set is older than its workers', whose traces name its graphs. */
    for (uint32_t i = tf2->sets.count; i-- > 0;) {
        struct tf2_set *set = tf2_set_at(tf2, i);
        struct td_error faults[TF2_FILE_KINDS];
        measure_set(tf2, set, faults);
        for (int kind = 0; kind < TF2_FILE_KINDS; kind++) {
            struct tf2_file *file = &set->files[kind];
            if (kind == TF2_METADATA_FILE && file->present && !file->size && !set->live)
                file->present = td_fail(&faults[kind], "%s: the file is empty", file->path);
            if (file->present) {
                td_dump_retract(tf2->dump, file->path);
                pass->bytes_due += file->size - file->mark.offset;
            } else {
                note_unreadable(tf2, set, kind, &faults[kind]);
            }
        }
    }
}

static bool read_event(struct tf2_pass *pass, const struct tf2_file_type *type, const struct td_wire *payload)
{
    struct tf2_event event;
    if (type->event == TF2_TRACE && td_tf2_read_expected_trace(pass, payload))
        return true;
    if (!td_tf2_parse_event(*payload, &event))
        return false;
    if (type->event && event.kind != type->event)
        return td_window_fail(payload->window, "corrupt: the record at byte %" PRIu64 " does not belong in this file",
                              pass->record_start);
    return type->read(pass, &event);
}

static void note_record(struct tf2_pass *pass, enum tf2_file_kind kind, enum td_framing outcome,
                        const struct td_error *err)
{
    char *topic = td_sprintf("%s at %" PRIu64, pass->set->files[kind].path, pass->record_start);
    td_dump_damage(pass->tf2->dump, topic, "%s", err->message);
    free(topic);
    if (kind == TF2_SOURCES_FILE)
        td_tf2_skip_source(pass, outcome != TD_RECORDS_LOST);
}

struct reading {
    struct tf2_pass *pass;
    enum tf2_file_kind kind;
    struct td_records *records;
    size_t since_pause;
};

static bool pause_after(struct reading *reading, size_t records)
{
    reading->since_pause += records;
    if (reading->since_pause < RECORDS_PER_PAUSE)
        return true;
    reading->since_pause = 0;
    return td_scan_pause(reading->pass->scan, reading->records->window.err);
}

static bool read_record(void *context, enum td_framing outcome, const struct td_wire *payload)
{
    struct reading *reading = context;
    struct tf2_pass *pass = reading->pass;
    const struct td_records *records = reading->records;
    struct tf2_file *file = &pass->set->files[reading->kind];
    struct td_error *err = records->window.err;
    pass->record_start = records->start;
    pass->record_size = records->mark.offset - records->start;
    if (outcome == TD_RECORD_GOOD && read_event(pass, &td_tf2_file_types[reading->kind], payload))
        file->records++;
    else if (td_error_is_stop(err))
        return false;
    else
        note_record(pass, reading->kind, outcome, err);
    file->mark = records->mark;
    return pause_after(reading, 1);
}

static void expect_traces(void *context, uint32_t records)
{
    td_scan_expect(((const struct reading *)context)->pass->scan, records);
}

static bool read_trace_batch(void *context, struct td_records_batch *batch)
{
    struct reading *reading = context;
    struct tf2_file *file = &reading->pass->set->files[TF2_TRACES_FILE];
    size_t taken = td_tf2_read_repeats(reading->pass, batch);
    file->records += taken;
    file->mark = reading->records->mark;
    file->mark.offset = batch->at;
    return pause_after(reading, taken);
}

/* Returns the outcome that ended the walk. After a stop, the file's mark is at the first record not taken in. */
static enum td_framing read_records(struct tf2_pass *pass, enum tf2_file_kind kind, struct td_records *records)
{
    struct tf2_file *file = &pass->set->files[kind];
    struct reading reading = { pass, kind, records };
    uint64_t start = file->mark.offset;
    struct td_records_walk walk = { records, read_record, .context = &reading, .bytes_done = pass->bytes_done,
                                    .bytes_due = pass->bytes_due };
    if (kind == TF2_TRACES_FILE) {
        walk.visit_batch = read_trace_batch;
        walk.expect = expect_traces;
    }
    enum td_framing outcome = td_records_walk(&walk);
    if (outcome != TD_RECORDS_STOPPED)
        file->mark = records->mark;
    pass->bytes_done += file->mark.offset - start;
    td_map_free(&pass->known_stacks, NULL);
    return outcome;
}

/* False only if the work was stopped. */
static bool read_file(struct tf2_pass *pass, enum tf2_file_kind kind, struct td_error *err)
{
    struct td_dump *dump = pass->tf2->dump;
    struct tf2_set *set = pass->set;
    struct tf2_file *file = &set->files[kind];
    bool growing = set->live || (set->program && set->program->live);
    if (!file->present || (file->size == file->settled_size && !(growing && file->cut)))
        return true;
    struct td_records records = { { td_bytes_open(file->path, err), err }, file->mark, .growing = growing };
    enum td_framing outcome = TD_RECORDS_STOPPED;
    if (records.window.bytes) {
        records.end = TD_MIN(file->size, records.window.bytes->size);
        outcome = read_records(pass, kind, &records);
    }
    td_records_close(&records);
    td_bytes_unref(records.window.bytes);
    if (outcome == TD_RECORDS_STOPPED && td_error_is_stop(err))
        return false;
    if (outcome == TD_RECORDS_STOPPED)
        note_unreadable(pass->tf2, set, kind, err);
    file->cut = outcome != TD_RECORDS_END;
    bool awaited = outcome == TD_RECORDS_CUT && growing;
    file->settled_size = awaited || outcome == TD_RECORDS_STOPPED ? UINT64_MAX : file->size;
    char *topic = td_sprintf("%s at its end", file->path);
    if (outcome == TD_RECORDS_CUT && !awaited)
        td_dump_damage(dump, topic, "%s", err->message);
    else
        td_dump_retract(dump, topic);
    free(topic);
    return true;
}

/* A set waits for its metadata, which tells whose graphs it uses. */
static bool read_files(struct tf2_pass *pass, enum tf2_file_kind kind, struct td_error *err)
{
    for (uint32_t i = 0; i < pass->tf2->sets.count; i++) {
        pass->set = tf2_set_at(pass->tf2, i);
        if ((kind == TF2_METADATA_FILE || pass->set->program) && !read_file(pass, kind, err))
            return false;
    }
    return true;
}

static void settle_programs(struct tf2 *tf2)
{
    for (size_t i = 0; i < tf2->programs.count; i++)
        tf2->programs.items[i]->live = false;
    for (uint32_t i = 0; i < tf2->sets.count; i++) {
        struct tf2_set *set = tf2_set_at(tf2, i);
        const struct tf2_file *metadata = &set->files[TF2_METADATA_FILE];
        bool metadata_is_damaged = metadata->mark.offset;
        if (!set->program && (!set->live || metadata_is_damaged))
            td_tf2_make_own_program(tf2, set);
        if (set->program)
            set->program->live |= set->live;
    }
    td_tf2_label_programs(tf2);
}

bool td_tf2_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err)
{
    struct tf2 *tf2 = self;
    struct tf2_pass pass = { tf2, .scan = scan };
    tf2->scanned_to_end = false;
    measure(&pass);
    bool ok = true;
    for (int kind = 0; ok && kind < TF2_FILE_KINDS; kind++) {
        ok = read_files(&pass, kind, err);
        if (ok && kind == TF2_METADATA_FILE)
            settle_programs(tf2);
        if (ok && kind == TF2_GRAPHS_FILE)
            td_tf2_build_graphs(tf2, scan);
    }
    if (ok) {
        td_tf2_finish_graphs(tf2, scan);
        td_tf2_review(tf2, scan);
    }
    tf2->scanned_to_end = ok;
    td_buffer_free(&pass.scratch);
    free(pass.ids.items);
    free(pass.outputs.items);
    return ok;
}
