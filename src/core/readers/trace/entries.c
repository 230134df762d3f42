/* Parsing a datum's entry: the hot path of indexing and of reading watch records. */
#include "core/readers/trace/entries.h"

#include "core/base/byte_order.h"
#include "core/dump/provenance.h"

enum { HEAD_SIZE = 18, INPUT_SIZE = 16, FIGURES_SIZE = 44 };

struct cursor {
    const uint8_t *at, *end;
    bool overrun;
};

static inline uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->overrun = true;
    return 0;
}

static inline double load_double(const uint8_t *bytes)
{
    return td_double_from_bits(td_load_le(bytes, sizeof(double)));
}

/* Whether the counts fit the size, and say what the health says. */
static bool counts_agree(const struct trace_entry *entry)
{
    const struct td_stats *stats = &entry->stats;
    const uint64_t counts[] = { stats->nan, stats->neg_inf, stats->pos_inf, stats->zero, stats->negative };
    uint64_t left = stats->size;
    for (size_t i = 0; i < TD_COUNT(counts); i++)
        if (__builtin_sub_overflow(left, counts[i], &left))
            return false;
    return entry->holds == ((stats->nan ? TD_HOLDS_NAN : 0) | (stats->neg_inf ? TD_HOLDS_NEG_INF : 0) |
                            (stats->pos_inf ? TD_HOLDS_POS_INF : 0));
}

static bool parse_figures(struct cursor *cursor, struct trace_entry *entry)
{
    const uint8_t *figures = cursor->at;
    struct td_stats *stats = &entry->stats;
    cursor->at += FIGURES_SIZE;
    entry->dtype_code = figures[0];
    entry->shape.rank = figures[1];
    entry->holds = figures[2] & TD_HOLDS_ANY;
    entry->measured = figures[3];
    entry->hash = td_load_le(figures + 36, 8);
    *stats = (struct td_stats){ .dims = entry->shape.dims,
                                .min = load_double(figures + 4),
                                .max = load_double(figures + 12),
                                .mean = load_double(figures + 20),
                                .std = load_double(figures + 28),
                                .rank = figures[1],
                                .known = TD_KNOW_SHAPE | TD_KNOW_SIZE,
                                .bad = entry->holds };
    if (entry->shape.rank > TD_MAX_RANK)
        return false;
    stats->known |= entry->measured ? TD_KNOW_COUNTS | TD_KNOW_SIGNS | TD_KNOW_MOMENTS : 0;
    for (size_t axis = 0; axis < entry->shape.rank; axis++)
        entry->shape.dims[axis] = take_varint(cursor);
    stats->zero = take_varint(cursor);
    stats->negative = take_varint(cursor);
    if (figures[2]) {
        stats->nan = take_varint(cursor);
        stats->neg_inf = take_varint(cursor);
        stats->pos_inf = take_varint(cursor);
    }
    return !cursor->overrun && td_shape_count(&entry->shape, &stats->size) && counts_agree(entry);
}

static bool parse(const uint8_t *bytes, size_t size, struct trace_entry *entry)
{
    if (size < HEAD_SIZE)
        return false;
    entry->site = td_load_le(bytes, 4);
    entry->slot = td_load_le(bytes + 4, 2);
    entry->flags = td_load_le(bytes + 6, 2);
    entry->input_count = td_load_le(bytes + 8, 2);
    entry->time = (int64_t)(td_load_le(bytes + 10, 8) & INT64_MAX);
    entry->inputs = bytes + HEAD_SIZE;
    size_t figures_at = HEAD_SIZE + (size_t)entry->input_count * INPUT_SIZE;
    if (size < figures_at + FIGURES_SIZE)
        return false;
    struct cursor cursor = { bytes + figures_at, bytes + size };
    if (!parse_figures(&cursor, entry))
        return false;
    entry->sketch = cursor.at;
    entry->sketch_size = entry->flags & TRACE_HAS_SKETCH ? TD_MIN(entry->stats.size, TD_SKETCH_BUCKETS) : 0;
    entry->size = cursor.at - bytes + entry->sketch_size * sizeof(float);
    return entry->size <= size;
}

bool td_trace_parse_entry(const uint8_t *bytes, size_t size, struct trace_entry *entry, struct td_error *err)
{
    return parse(bytes, size, entry) || td_fail(err, "a datum in it is incomplete, or contradicts itself");
}

struct trace_input td_trace_input(const struct trace_entry *entry, size_t index)
{
    const uint8_t *bytes = entry->inputs + index * INPUT_SIZE;
    struct trace_input input = { bytes[0], bytes[1] & TD_HOLDS_ANY, bytes[2], bytes[3], td_load_le(bytes + 4, 4) };
    if (input.kind == TRACE_FROM_SCALAR)
        input.scalar = load_double(bytes + 8);
    else
        input.source = (struct trace_reference){ td_load_le(bytes + 8, 4), td_load_le(bytes + 12, 4) };
    return input;
}
