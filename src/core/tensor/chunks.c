#include "core/tensor/chunks.h"

#include "core/base/job.h"
#include "core/tensor/read_ahead.h"

enum { CHUNK_BYTES = 128 << 10, CHUNKS_IN_PART = 8, MOST_PARTS = 1024, MOST_RESULT_BYTES = 8 << 20 };
enum { BAND_ELEMENTS = 1 << 20 }; /* of a scattered tensor, that one thread reads ahead */

struct plan {
    const struct td_chunk_pass *pass;
    uint64_t end, chunk_size, chunks, chunks_in_part, parts, parts_in_task;
    char *results;
    atomic_size_t last_needed; /* the first part that had enough */
};

static bool visit_part(struct plan *plan, size_t part, struct td_error *err)
{
    const struct td_chunk_pass *pass = plan->pass;
    size_t size = pass->tensor->dtype->size;
    _Alignas(64) char elements[CHUNK_BYTES];
    struct td_chunk chunk = { .elements = size ? elements : NULL, .context = pass->context };
    chunk.result = plan->results + part * pass->result_size;
    memset(chunk.result, 0, pass->result_size); /* calloc's pages would fault twice: on a read, then on a write */
    uint64_t stop = TD_MIN((part + 1) * plan->chunks_in_part, plan->chunks);
    for (uint64_t i = part * plan->chunks_in_part; i < stop && !chunk.enough && part <= plan->last_needed; i++) {
        chunk.first = pass->first + (pass->backward ? plan->chunks - 1 - i : i) * plan->chunk_size;
        chunk.count = TD_MIN(plan->chunk_size, plan->end - chunk.first);
        if (!td_job_poll(err) || (size && !td_tensor_read(pass->tensor, chunk.first, chunk.count, elements, err)) ||
            !pass->visit(&chunk, err))
            return false;
        if (plan->chunks > 1)
            td_job_progress(i, plan->chunks);
    }
    for (size_t last = plan->last_needed; chunk.enough && part < last;)
        if (atomic_compare_exchange_weak(&plan->last_needed, &last, part))
            break;
    return true;
}

/* A task is one part, or as many as make reading ahead worth while. */
static bool visit_parts(void *context, size_t task, struct td_error *err)
{
    struct plan *plan = context;
    const struct td_chunk_pass *pass = plan->pass;
    uint64_t first = task * plan->parts_in_task, end = TD_MIN(first + plan->parts_in_task, plan->parts);
    uint64_t low = first * plan->chunks_in_part, high = TD_MIN(end * plan->chunks_in_part, plan->chunks);
    struct td_read_ahead ahead = { .total = pass->tensor->count, .backward = pass->backward };
    ahead.first = pass->first + (pass->backward ? plan->chunks - high : low) * plan->chunk_size;
    ahead.end = TD_MIN(ahead.first + (high - low) * plan->chunk_size, plan->end);
    td_read_ahead_begin(&ahead);
    bool ok = true;
    for (uint64_t part = first; ok && part < end; part++)
        ok = visit_part(plan, part, err);
    td_read_ahead_end(&ahead);
    return ok;
}

bool td_for_each_chunk(const struct td_chunk_pass *pass, struct td_error *err)
{
    struct plan plan = { .pass = pass, .end = pass->end ? pass->end : pass->tensor->count };
    if (pass->first >= plan.end)
        return true;
    size_t size = pass->tensor->dtype->size;
    size_t most_parts = TD_MIN(MOST_PARTS, MOST_RESULT_BYTES / TD_MAX(pass->result_size, 1) + 1);
    plan.chunk_size = CHUNK_BYTES / (size ? size : 128);
    plan.chunks = TD_CEIL_DIV(plan.end - pass->first, plan.chunk_size);
    plan.chunks_in_part = pass->in_order || pass->tensor->source->sequential
                              ? plan.chunks
                              : TD_MAX(CHUNKS_IN_PART, TD_CEIL_DIV(plan.chunks, most_parts));
    plan.parts = TD_CEIL_DIV(plan.chunks, plan.chunks_in_part);
    bool scattered = pass->tensor->source->scattered || td_tensor_is_scattered(pass->tensor);
    plan.parts_in_task = scattered ? TD_CEIL_DIV(BAND_ELEMENTS, plan.chunks_in_part * plan.chunk_size) : 1;
    plan.last_needed = plan.parts - 1;
    plan.results = td_realloc(NULL, plan.parts, TD_MAX(pass->result_size, 1));
    bool ok = td_parallel(TD_CEIL_DIV(plan.parts, plan.parts_in_task), visit_parts, &plan, err);
    for (size_t part = 0; ok && pass->merge && part <= plan.last_needed; part++)
        pass->merge(pass->total, plan.results + part * pass->result_size);
    free(plan.results);
    return ok;
}
