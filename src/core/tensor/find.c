#include "core/tensor/find.h"

#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

struct td_interval td_interval_for(const struct td_dtype *dtype, struct td_interval interval)
{
    if (dtype->kind != TD_FLOAT || dtype->specials != TD_IEEE)
        return interval;
    double low = td_round_to(dtype, interval.low), high = td_round_to(dtype, interval.high);
    return (struct td_interval){ isfinite(low) ? low : interval.low, isfinite(high) ? high : interval.high };
}

bool td_intervals_hold(const struct td_interval *intervals, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        if (value >= intervals[i].low && value <= intervals[i].high)
            return true;
    return false;
}

struct counting {
    const struct td_dtype *dtype;
    const struct td_interval *intervals;
    size_t count;
};

static bool count_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct counting *how = chunk->context;
    uint64_t within = 0;
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        double values[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        td_decode_reals(how->dtype, (const char *)chunk->elements + done * how->dtype->size, count, values);
        for (size_t i = 0; i < count; i++)
            within += td_intervals_hold(how->intervals, how->count, values[i]);
    }
    *(uint64_t *)chunk->result += within;
    return true;
}

static void add_counts(void *total, const void *part)
{
    *(uint64_t *)total += *(const uint64_t *)part;
}

bool td_tensor_count_within(const struct td_tensor *tensor, const struct td_interval *intervals, size_t count,
                            uint64_t *within, struct td_error *err)
{
    struct counting how = { tensor->dtype, intervals, count };
    struct td_chunk_pass pass = { .tensor = tensor, .visit = count_chunk, .context = &how, .merge = add_counts };
    pass.result_size = sizeof *within;
    pass.total = within;
    *within = 0;
    return td_for_each_chunk(&pass, err);
}

struct search {
    const struct td_dtype *dtype;
    struct td_find_query query;
};

static bool matches(const struct td_find_query *query, double value)
{
    switch (query->what) {
    case TD_FIND_NAN:
        return isnan(value);
    case TD_FIND_INF:
        return isinf(value);
    case TD_FIND_BAD:
        return !isfinite(value);
    default:
        return value == query->value;
    }
}

/* A part's result is the position plus one, so that the sum over the parts is that of the only find. */
static bool search_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct search *search = chunk->context;
    const struct td_find_query *query = &search->query;
    if (query->what != TD_FIND_EQUAL && td_all_finite(search->dtype, chunk->elements, chunk->count))
        return true;
    for (size_t done = 0; done < chunk->count && (query->backward || !chunk->enough); done += TD_BLOCK) {
        double values[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        td_decode_reals(search->dtype, (const char *)chunk->elements + done * search->dtype->size, count, values);
        for (size_t i = 0; i < count; i++)
            if (matches(query, values[i]) && (query->backward || !chunk->enough)) {
                *(uint64_t *)chunk->result = chunk->first + done + i + 1;
                chunk->enough = true;
            }
    }
    return true;
}

bool td_tensor_find(const struct td_tensor *tensor, struct td_find_query query, uint64_t *flat, struct td_error *err)
{
    struct search search = { tensor->dtype, query };
    uint64_t after = 0;
    struct td_chunk_pass pass = { .tensor = tensor, .first = query.first, .end = query.end, .context = &search };
    pass.backward = query.backward;
    pass.visit = search_chunk;
    pass.result_size = sizeof after;
    pass.merge = add_counts;
    pass.total = &after;
    bool ok = query.first >= query.end || !td_is_numeric(tensor->dtype) || td_for_each_chunk(&pass, err);
    *flat = after ? after - 1 : TD_NOWHERE;
    return ok;
}
