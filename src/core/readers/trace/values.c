/* What a trace holds of one datum: its statistics, its fingerprint, and perhaps its values. */
#include "core/base/byte_order.h"
#include "core/readers/trace/trace.h"

#include <inttypes.h>
#include <unistd.h>

enum { AXIS_SIZE = 16 };

static bool read_entry(struct trace *trace, const struct td_datum *datum, struct trace_entry *entry, char **bytes,
                       struct td_error *err)
{
    return td_trace_read_entry(trace, datum, entry, bytes, err) ||
           (!td_error_is_stop(err) && td_trace_was_dropped(trace, datum) &&
            td_fail(err, "the ops of step %" PRIu32 " have been dropped from the trace", datum->run));
}

bool td_trace_stats(void *self, const struct td_datum *datum, struct td_stats *stats, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_entry entry;
    char *bytes;
    bool ok = read_entry(trace, datum, &entry, &bytes, err);
    if (ok) {
        *stats = entry.stats;
        stats->dims = td_dump_keep_dims(trace->dump, &entry.stats);
    }
    free(bytes);
    return ok;
}

bool td_trace_fingerprint(void *self, const struct td_datum *datum, struct td_fingerprint *out, struct td_error *err)
{
    struct trace_entry entry;
    char *bytes;
    bool ok = read_entry(self, datum, &entry, &bytes, err);
    if (ok) {
        *out = (struct td_fingerprint){ entry.measured, entry.hash, entry.sketch_size };
        memcpy(out->sketch, entry.sketch, entry.sketch_size * sizeof *out->sketch);
    }
    free(bytes);
    return ok;
}

/* The shape of the stored box, if it lies inside `whole`. Its place is written to `slice`. */
static bool parse_box(const uint8_t *axes, const struct td_shape *whole, struct td_shape *box, struct td_buffer *slice)
{
    box->rank = whole->rank;
    for (size_t axis = 0; axis < whole->rank; axis++, axes += AXIS_SIZE) {
        uint64_t start = td_load_le(axes, 8), length = box->dims[axis] = td_load_le(axes + 8, 8);
        if (start > whole->dims[axis] || length > whole->dims[axis] - start)
            return false;
        td_buffer_printf(slice, "%s%" PRIu64 ":%" PRIu64, axis ? ", " : "", start, start + length);
    }
    return true;
}

static bool open_values(struct trace_process *process, struct td_bytes *file, uint64_t start, struct td_record *record,
                        struct td_error *err)
{
    uint8_t head[2 + TD_MAX_RANK * AXIS_SIZE];
    size_t head_size = 2 + record->shape.rank * AXIS_SIZE;
    struct trace_block block;
    if (!td_trace_verify_block(file, start, &block, err) ||
        !td_bytes_read(file, start + TRACE_BLOCK_HEAD, head, head_size, err))
        return false;
    const struct td_dtype *dtype = process->dtypes[head[0]];
    if (!dtype || !td_is_numeric(dtype)) {
        record->absent = "they are of a dtype that tensordbg does not know";
        return true;
    }
    struct td_shape box;
    struct td_buffer slice = { 0 };
    uint64_t count;
    bool ok = block.kind == 'W' && head[1] == record->shape.rank && parse_box(head + 2, &record->shape, &box, &slice) &&
              td_shape_count(&box, &count) && block.size == head_size + count * dtype->size;
    if (ok && count != record->stats.size) {
        char *note = td_sprintf("only [%s] is stored, and indices count from its start", slice.data);
        record->note = td_dump_intern(process->trace->dump, note);
        free(note);
    }
    td_buffer_free(&slice);
    if (!ok)
        return td_fail(err, "%s: corrupt: the values at byte %" PRIu64 " do not fit their tensor", file->path, start);
    struct td_packing packing = { start + TRACE_BLOCK_HEAD + head_size };
    record->tensor = td_tensor_new(dtype, &box, td_source_packed(file, dtype, packing));
    return true;
}

/* Evidence is deleted with the ops among which it was stored. A part gets a warning, since only some commands show the
 * record's note. */
static bool load_values(struct trace *trace, const struct td_datum *datum, struct trace_location location,
                        struct td_record *record, struct td_error *err)
{
    struct trace_process *process = trace_segment_of(trace, datum)->process;
    char *path = td_trace_path(process, "values", location.file);
    bool dropped = location.file != TRACE_UNNUMBERED && access(path, F_OK) != 0;
    struct td_bytes *file = dropped ? NULL : td_bytes_open(path, err);
    bool ok = dropped || (file && open_values(process, file, location.offset, record, err));
    record->absent = dropped ? "they were dropped with the ops of their step" : record->absent;
    if (record->note)
        td_dump_warn(trace->dump, record->note, "%s: of %s, %s", path, datum->series->name, record->note);
    td_bytes_unref(file);
    free(path);
    return ok;
}

bool td_trace_load(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_entry entry;
    struct trace_location location;
    char *bytes;
    bool read = td_trace_read_entry(trace, datum, &entry, &bytes, err);
    free(bytes);
    if (!read) {
        record->absent = "the ops of its step have been dropped";
        return !td_error_is_stop(err) && td_trace_was_dropped(trace, datum);
    }
    record->stats = entry.stats;
    td_record_describe(record, entry.stats.dtype, &entry.shape);
    if (td_trace_location(trace, &trace->values, trace_key_of(trace, datum), &location))
        return load_values(trace, datum, location, record, err);
    record->absent = entry.flags & TRACE_UNWRITTEN
                         ? "nothing had written this memory yet"
                         : "the trace has only its statistics; record with --values REGEX to store the values";
    return true;
}
