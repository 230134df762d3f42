/* A tensor's file: one Event, which holds the tensor or a summary of it. */
#include "core/base/text.h"
#include "core/readers/tensorflow/tensor_proto.h"
#include "core/readers/tensorflow/v1/tf1.h"

#include <math.h>

enum { EVENT_SUMMARY = 5, SUMMARY_VALUE = 1, VALUE_TENSOR = 8 };

/* The layout of DebugNumericSummary's vector. */
enum {
    INITIALIZED,
    SIZE,
    NANS,
    NEG_INFS,
    NEGATIVES,
    ZEROS,
    POSITIVES,
    POS_INFS,
    MIN,
    MAX,
    MEAN,
    VARIANCE,
    DTYPE,
    RANK,
    DIMS
};

static void describe_from_summary(const double *figures, size_t count, struct td_record *record)
{
    uint64_t code, rank;
    struct td_shape shape = { 0 };
    if (count <= RANK || !td_count_from_double(figures[DTYPE], &code))
        return;
    bool has_shape = td_count_from_double(figures[RANK], &rank) && rank <= count - DIMS;
    for (; has_shape && shape.rank < rank; shape.rank++)
        has_shape = td_count_from_double(figures[DIMS + shape.rank], &shape.dims[shape.rank]);
    td_record_describe(record, td_dtype_from_tensorflow((int64_t)code), has_shape ? &shape : NULL);
}

static bool read_numeric_summary(const struct td_tensor_proto *proto, struct td_record *record)
{
    double figures[DIMS + TD_MAX_RANK];
    size_t count = td_tensor_proto_doubles(proto, figures, TD_COUNT(figures));
    struct td_stats *stats = &record->stats;
    if (count <= VARIANCE)
        return false;
    describe_from_summary(figures, count, record);
    stats->known |= TD_KNOW_COUNTS;
    record->absent = "it was uninitialized when it was dumped";
    if (figures[INITIALIZED] == 0)
        return true;
    record->absent = "DebugNumericSummary records figures only; DebugIdentity would record the values";
    if (!td_count_from_double(figures[SIZE], &stats->size) || !td_count_from_double(figures[NANS], &stats->nan) ||
        !td_count_from_double(figures[NEG_INFS], &stats->neg_inf) ||
        !td_count_from_double(figures[POS_INFS], &stats->pos_inf) ||
        !td_count_from_double(figures[NEGATIVES], &stats->negative) ||
        !td_count_from_double(figures[ZEROS], &stats->zero) ||
        stats->nan + stats->neg_inf + stats->pos_inf > stats->size)
        return false;
    stats->known |= TD_KNOW_SIZE | TD_KNOW_SIGNS | TD_KNOW_MOMENTS;
    stats->bad = td_stats_finite(stats) < stats->size;
    bool any = td_stats_finite(stats) > 0;
    stats->min = any ? figures[MIN] : NAN;
    stats->max = any ? figures[MAX] : NAN;
    stats->mean = any ? figures[MEAN] : NAN;
    stats->std = any ? sqrt(figures[VARIANCE]) : NAN;
    return true;
}

static bool read_nan_count(const struct td_tensor_proto *proto, struct td_record *record)
{
    struct td_record stored = { 0 };
    struct td_value count = { 0 };
    bool ok = proto->dtype == TD_DTYPE(TD_INT64) && td_tensor_proto_load(proto, &stored) && stored.tensor &&
              stored.tensor->count == 1 && td_tensor_value(stored.tensor, 0, &count, proto->content.window->err);
    td_tensor_unref(stored.tensor);
    record->absent = "DebugNanCount records a count only; DebugIdentity would record the values";
    record->stats.nan = count.integer;
    record->stats.bad = count.integer > 0;
    record->stats.known = TD_KNOW_NAN | (record->stats.bad ? TD_KNOW_HEALTH : 0); /* it cannot see infinities */
    return ok && count.integer >= 0;
}

static bool read_event(struct td_wire wire, const char *debug_op, struct td_record *record)
{
    struct td_window *window = wire.window;
    struct td_tensor_proto proto;
    if (!td_wire_find(wire, EVENT_SUMMARY, &wire)) {
        if (!window->failed)
            td_error_set(window->err, TD_CUT, "%s: %s", window->bytes->path,
                         window->bytes->size ? "cut short: it ends before its tensor" : "the file is empty");
        return false;
    }
    if (!td_wire_find(wire, SUMMARY_VALUE, &wire) || !td_wire_find(wire, VALUE_TENSOR, &wire))
        return td_window_fail(window, "corrupt: it holds no tensor");
    if (!td_tensor_proto_parse(wire, &proto))
        return false;
    if (td_equal(debug_op, "DebugNumericSummary"))
        return read_numeric_summary(&proto, record) || td_window_fail(window, "corrupt: not a numeric summary");
    if (td_equal(debug_op, "DebugNanCount"))
        return read_nan_count(&proto, record) || td_window_fail(window, "corrupt: not a count");
    return td_tensor_proto_load(&proto, record);
}

bool td_tf1_load(struct td_bytes *file, const char *debug_op, struct td_record *record, struct td_error *err)
{
    struct td_window window = { .bytes = file, .err = err };
    bool ok = read_event((struct td_wire){ &window, 0, file->size }, debug_op, record);
    td_window_close(&window);
    return ok;
}
