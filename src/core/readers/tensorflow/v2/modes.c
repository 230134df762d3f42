/* What a trace or an execution says of a tensor, in each tensor_debug_mode. */
#include "core/readers/tensorflow/tensor_proto.h"
#include "core/readers/tensorflow/v2/events.h"

#include <inttypes.h>

enum { LONGEST_SUMMARY = 11, MOST_OUTPUTS = 1 << 16 };
enum { SIGNS_AT = 8 }; /* FULL_HEALTH ends with these counts: */
enum { NEGATIVE, ZERO, POSITIVE, SIGNS };

/* `counts` is the summary's vector. False if it contradicts itself. */
typedef bool summary_reader(const uint64_t *counts, struct td_record *record);

static bool read_curt(const uint64_t *counts, struct td_record *record)
{
    record->stats.bad = counts[1];
    record->stats.known = TD_KNOW_HEALTH;
    return true;
}

/* From a size and the counts of -inf, +inf and NaN. */
static bool read_health(const uint64_t *counts, struct td_stats *stats)
{
    stats->size = counts[0];
    stats->neg_inf = counts[1];
    stats->pos_inf = counts[2];
    stats->nan = counts[3];
    uint64_t bad = stats->neg_inf + stats->pos_inf + stats->nan;
    stats->bad = bad;
    stats->known = TD_KNOW_SIZE | TD_KNOW_COUNTS;
    return bad <= stats->size;
}

static bool read_concise(const uint64_t *counts, struct td_record *record)
{
    return read_health(counts + 1, &record->stats);
}

/* From a dtype code and a rank. */
static bool read_type(const uint64_t *counts, struct td_stats *stats)
{
    stats->dtype = td_dtype_from_tensorflow((int64_t)counts[0]);
    stats->rank = counts[1];
    return counts[1] <= TD_MAX_RANK;
}

static bool read_full_health(const uint64_t *counts, struct td_record *record)
{
    struct td_stats *stats = &record->stats;
    if (!read_health(counts + 4, stats) || !read_type(counts + 2, stats))
        return false;
    stats->negative = counts[SIGNS_AT + NEGATIVE];
    stats->zero = counts[SIGNS_AT + ZERO];
    stats->known |= TD_KNOW_SIGNS;
    return stats->negative + stats->zero <= td_stats_finite(stats);
}

static bool read_shape(const uint64_t *counts, struct td_record *record)
{
    struct td_stats *stats = &record->stats;
    if (!read_type(counts + 1, stats))
        return false;
    stats->size = counts[3];
    stats->known = TD_KNOW_SIZE;
    if (stats->rank > TF2_SHAPE_DIMS)
        return true;
    record->shape.rank = stats->rank;
    memcpy(record->shape.dims, counts + 4, stats->rank * sizeof *counts);
    td_record_describe(record, stats->dtype, &record->shape);
    return td_stats_know(stats, TD_KNOW_SHAPE) && stats->size == counts[3];
}

#define MODE(name, stores) name, "the mode " name " stores " stores "; FULL_TENSOR would store the values"

static const struct mode {
    const char *name, *absent;
    summary_reader *read;
    size_t first, length; /* of the summary; what comes before `first` are ids, which may be negative */
} modes[] = {
    [TF2_NO_TENSOR] = { MODE("NO_TENSOR", "only that the op ran") },
    [TF2_CURT_HEALTH] = { MODE("CURT_HEALTH", "only whether a float is NaN or infinite"), read_curt, 1, 2 },
    [TF2_CONCISE_HEALTH] = { MODE("CONCISE_HEALTH", "only counts of floats"), read_concise, 1, 5 },
    [TF2_FULL_HEALTH] = { MODE("FULL_HEALTH", "only the dtype, rank and counts of floats"), read_full_health, 2, 11 },
    [TF2_SHAPE] = { MODE("SHAPE", "only the dtype and shape of real numbers"), read_shape, 1, 10 },
    [TF2_FULL_TENSOR] = { "FULL_TENSOR", "TensorFlow stored none" },
};

const char *td_tf2_mode_name(uint64_t mode)
{
    return mode < TD_COUNT(modes) ? modes[mode].name : NULL;
}

bool td_tf2_read_summary(uint64_t mode, const void *bytes, size_t length, struct td_record *record)
{
    if (!td_tf2_mode_name(mode) || !modes[mode].read)
        return true;
    uint64_t counts[LONGEST_SUMMARY];
    bool valid = length >= modes[mode].length * sizeof(double);
    for (size_t i = modes[mode].first; valid && i < modes[mode].length; i++) {
        double stored;
        memcpy(&stored, (const char *)bytes + i * sizeof stored, sizeof stored);
        valid = td_count_from_double(stored, &counts[i]);
    }
    return valid && modes[mode].read(counts, record);
}

size_t td_tf2_fixed_length(uint64_t mode)
{
    return (mode == TF2_FULL_HEALTH ? SIGNS_AT : td_tf2_mode_name(mode) ? modes[mode].length : 0) * sizeof(double);
}

bool td_tf2_read_signs(const void *bytes, uint64_t finite, struct td_datum *repeat)
{
    double stored[SIGNS];
    uint64_t negative, zero, positive;
    memcpy(stored, bytes, sizeof stored);
    if (!td_count_from_double(stored[NEGATIVE], &negative) || !td_count_from_double(stored[ZERO], &zero) ||
        !td_count_from_double(stored[POSITIVE], &positive) || negative + zero > finite)
        return false;
    repeat->negative = negative;
    repeat->zero = zero;
    return true;
}

static bool load_summary(uint64_t mode, struct td_wire tensor, struct td_record *record)
{
    struct td_tensor_proto proto;
    double stored[LONGEST_SUMMARY];
    size_t count = td_tensor_proto_parse(tensor, &proto) ? td_tensor_proto_doubles(&proto, stored, LONGEST_SUMMARY) : 0;
    return td_tf2_read_summary(mode, stored, count * sizeof *stored, record) ||
           td_window_fail(tensor.window, "corrupt: the tensor at byte %" PRIu64 " is no %s summary", tensor.at,
                          modes[mode].name);
}

/* A dtype that the mode does not cover leaves `tensor` empty. It may be complex, so its health stays unknown. */
static bool load_tensor(uint64_t mode, struct td_wire tensor, struct td_record *record)
{
    if (mode == TF2_FULL_TENSOR && tf2_length(tensor)) {
        struct td_tensor_proto proto;
        return td_tensor_proto_parse(tensor, &proto) && td_tensor_proto_load(&proto, record);
    }
    if (!td_tf2_mode_name(mode)) {
        record->absent = "its mode is one that tensordbg does not know; FULL_TENSOR would store the values";
        return true;
    }
    record->absent = modes[mode].absent;
    return !modes[mode].read || !tf2_length(tensor) || load_summary(mode, tensor, record);
}

bool td_tf2_load_trace(const struct tf2_message *trace, struct td_record *record)
{
    return load_tensor(trace->number[TF2_TRACE_MODE], trace->text[TF2_TRACE_TENSOR], record);
}

bool td_tf2_outputs_open(const struct tf2_message *execution, struct tf2_outputs *outputs)
{
    struct td_wire wire = execution->whole;
    *outputs = (struct tf2_outputs){ execution, .count = execution->number[TF2_EXECUTION_OUTPUTS], .rest = wire };
    for (struct td_wire tensor; td_tf2_next_text(&wire, TF2_EXECUTION_TENSORS, &tensor);)
        outputs->stored++;
    if (outputs->count > MOST_OUTPUTS)
        return td_window_fail(wire.window, "an op's %" PRIu64 " outputs are past the limit of %d", outputs->count,
                              MOST_OUTPUTS);
    if (outputs->stored > outputs->count || outputs->count > tf2_length(execution->whole)) /* each has an id */
        return td_window_fail(wire.window, "corrupt: the op at byte %" PRIu64 " miscounts its outputs",
                              execution->whole.at);
    return !wire.window->failed;
}

/* Whether any tensor of the execution is bad. */
static bool find_bad(const struct tf2_message *execution, bool *bad)
{
    struct td_wire wire = execution->whole;
    struct td_window *window = wire.window;
    for (struct td_wire tensor; !*bad && td_tf2_next_text(&wire, TF2_EXECUTION_TENSORS, &tensor);) {
        struct td_record record = { 0 };
        if (load_tensor(execution->number[TF2_EXECUTION_MODE], tensor, &record) && record.tensor)
            window->failed = !td_tensor_stats(record.tensor, TD_DEPTH_HEALTH, &record.stats, window->err);
        td_tensor_unref(record.tensor);
        *bad = record.stats.bad;
    }
    return !window->failed;
}

/* TensorFlow leaves some outputs out without keeping their places. The first output answers for a bad tensor among
 * the rest, so that it cannot go unnoticed. */
static bool load_unmatched(const struct tf2_outputs *outputs, uint64_t slot, struct td_record *record)
{
    if (slot == 0 && !find_bad(outputs->execution, &record->stats.bad))
        return false;
    record->stats.known = record->stats.bad ? TD_KNOW_HEALTH : 0;
    record->absent = record->stats.bad ? "one of the op's outputs is bad, but the record does not say which"
                                       : "only some of the op's outputs were stored, and the record does not say which";
    return true;
}

bool td_tf2_load_output(struct tf2_outputs *outputs, uint64_t slot, struct td_record *record)
{
    uint64_t mode = outputs->execution->number[TF2_EXECUTION_MODE];
    struct td_wire tensor = { outputs->rest.window };
    if (!outputs->stored && mode != TF2_NO_TENSOR) {
        record->absent = "it is a resource or a variant, or op_regex or tensor_dtypes left it out";
        return true;
    }
    if (outputs->stored && outputs->stored < outputs->count)
        return load_unmatched(outputs, slot, record);
    for (; outputs->stored && outputs->slot <= slot; outputs->slot++)
        td_tf2_next_text(&outputs->rest, TF2_EXECUTION_TENSORS, &tensor);
    return !tensor.window->failed && load_tensor(mode, tensor, record);
}
