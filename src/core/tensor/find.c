#include "core/tensor/find.h"

#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"
#include "core/tensor/layout.h"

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

bool td_tensor_count_within(const struct td_tensor *tensor, const struct td_interval *intervals, size_t count,
                            uint64_t *within, struct td_error *err)
{
    struct counting how = { tensor->dtype, intervals, count };
    struct td_tensor *stored = td_tensor_in_any_order(tensor);
    struct td_chunk_pass pass = { .tensor = stored, .visit = count_chunk, .context = &how, .merge = td_merge_counts };
    pass.result_size = sizeof *within;
    pass.total = within;
    *within = 0;
    bool ok = td_for_each_chunk(&pass, err);
    td_tensor_unref(stored);
    return ok;
}

/* The search runs in the order of storage, so unless that is row-major, a later chunk may hold an earlier match. */
struct search {
    const struct td_dtype *dtype;
    struct td_find_query query;
    struct td_position_map positions;
    _Atomic uint64_t best; /* TD_NOWHERE at first */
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

/* Whether a match in the range could be a better answer than `best`. */
static bool could_improve(const struct td_find_query *query, uint64_t best, struct td_position_range range)
{
    uint64_t first = query->backward && best != TD_NOWHERE ? best + 1 : query->first;
    uint64_t end = !query->backward && best != TD_NOWHERE ? best : query->end;
    return range.greatest >= first && range.least < end;
}

static bool search_block(struct search *search, const char *elements, uint64_t first, size_t count)
{
    const struct td_find_query *query = &search->query;
    double values[TD_BLOCK];
    bool found = false;
    td_decode_reals(search->dtype, elements, count, values);
    if (query->what == TD_FIND_EQUAL && !td_any_equal(values, count, query->value))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!matches(query, values[i]))
            continue;
        uint64_t at = td_position_of(&search->positions, first + i), best = search->best;
        while (could_improve(query, best, (struct td_position_range){ at, at }) &&
               !atomic_compare_exchange_weak(&search->best, &best, at))
            continue;
        found = true;
    }
    return found;
}

static bool search_chunk(struct td_chunk *chunk, struct td_error *err)
{
    struct search *search = chunk->context;
    if (search->query.what != TD_FIND_EQUAL && td_all_finite(search->dtype, chunk->elements, chunk->count))
        return true;
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        const char *elements = (const char *)chunk->elements + done * search->dtype->size;
        if (could_improve(&search->query, search->best,
                          td_position_range_of(&search->positions, chunk->first + done, count)) &&
            search_block(search, elements, chunk->first + done, count))
            chunk->enough = search->positions.is_identity;
    }
    return true;
}

bool td_tensor_find(const struct td_tensor *tensor, struct td_find_query query, uint64_t *flat, struct td_error *err)
{
    *flat = TD_NOWHERE;
    if (query.first >= query.end || !td_is_numeric(tensor->dtype))
        return true;
    size_t order[TD_MAX_RANK];
    struct search search = { tensor->dtype, query, .best = TD_NOWHERE };
    td_tensor_storage_order(tensor, order);
    td_position_map_init(&search.positions, &tensor->shape, order);
    struct td_tensor *stored = td_tensor_transpose(tensor, order);
    struct td_chunk_pass pass = {
        .tensor = stored, .backward = query.backward, .visit = search_chunk, .context = &search
    };
    if (search.positions.is_identity) {
        pass.first = query.first;
        pass.end = query.end;
    }
    bool ok = td_for_each_chunk(&pass, err);
    td_tensor_unref(stored);
    *flat = search.best;
    return ok;
}
