/* Who owns an evaluation's tensors, and the limit on the memory that they hold. */
#include "core/base/text.h"
#include "core/expr/eval.h"
#include "core/tensor/layout.h"

#include <inttypes.h>

enum { COPY_CHUNK = 1 << 18 /* elements */ };

/* Held tensors share it, because a result outlives its evaluation. */
struct expr_budget {
    td_refs refs;
    _Atomic uint64_t used;
};

struct held {
    struct td_source base;
    struct expr_budget *budget;
    uint64_t charged;
    size_t element_size;
    _Alignas(16) char elements[];
};

static void release_budget(struct expr_budget *budget)
{
    if (td_refs_drop(&budget->refs))
        free(budget);
}

void expr_begin(struct expr_eval *ev, const struct td_eval_env *env, struct td_error *err)
{
    *ev = (struct expr_eval){ .env = env, .err = err, .budget = td_calloc(1, sizeof *ev->budget) };
}

void expr_end(struct expr_eval *ev)
{
    expr_drop_since(ev, 0, NULL);
    while (ev->sequences.count)
        free(TD_POP(ev->sequences));
    free(ev->sequences.items);
    free(ev->tensors.items);
    release_budget(ev->budget);
}

struct td_tensor *expr_keep(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (tensor)
        TD_PUSH(ev->tensors, tensor);
    return tensor;
}

void expr_drop_since(struct expr_eval *ev, size_t mark, struct td_tensor *survivor)
{
    td_tensor_ref(survivor);
    while (ev->tensors.count > mark)
        td_tensor_unref(TD_POP(ev->tensors));
    expr_keep(ev, survivor);
}

struct expr_value expr_new_sequence(struct expr_eval *ev, enum expr_kind kind, size_t count)
{
    TD_PUSH(ev->sequences, td_calloc(count, sizeof(struct expr_value)));
    return (struct expr_value){ .kind = kind, .items = TD_LAST(ev->sequences), .count = count };
}

static bool read_held(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct held *self = (struct held *)source;
    memcpy(out, self->elements + first * self->element_size, count * self->element_size);
    return true;
}

static void destroy_held(struct td_source *source)
{
    struct held *self = (struct held *)source;
    self->budget->used -= self->charged;
    release_budget(self->budget);
}

static struct td_tensor *adopt(struct expr_eval *ev, struct held *held, const struct td_dtype *dtype,
                               const struct td_shape *shape)
{
    held->base.read = read_held;
    held->base.destroy = destroy_held;
    held->element_size = dtype->size;
    held->budget = ev->budget;
    td_refs_add(&ev->budget->refs);
    ev->budget->used += held->charged;
    return expr_keep(ev, td_tensor_new(dtype, shape, &held->base));
}

static void append_size(struct td_error *err, uint64_t bytes)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    int unit = bytes < 1024 ? 0 : (63 - __builtin_clzll(bytes)) / 10;
    if (unit)
        td_error_append(err, "%.4g %s", (double)bytes / (double)(1ULL << 10 * unit), units[unit - 1]);
    else
        td_error_append(err, "%" PRIu64 " byte%s", bytes, td_plural(bytes));
}

static struct td_tensor *refuse(struct expr_eval *ev, uint64_t needed)
{
    td_error_set(ev->err, TD_FAILED, "this needs ");
    append_size(ev->err, needed);
    td_error_append(ev->err, " of memory, and the limit is ");
    append_size(ev->err, ev->env->memory_limit);
    td_error_append(ev->err, "; take a slice, or raise it with \"config set eval_memory_limit\"");
    return NULL;
}

struct td_tensor *expr_hold(struct expr_eval *ev, const struct td_dtype *dtype, const struct td_shape *shape)
{
    uint64_t count;
    if (!td_shape_count(shape, &count))
        return td_fail_null(ev->err, "the result would have too many elements");
    /* One element is free, so that whatever streams works under any limit. */
    uint64_t bytes = count * dtype->size, charged = count > 1 ? bytes : 0;
    if (charged && ev->budget->used + charged > ev->env->memory_limit)
        return refuse(ev, ev->budget->used + charged);
    struct held *held = calloc(1, sizeof *held + bytes); /* the limit may be above what the machine has */
    if (!held) {
        td_error_set(ev->err, TD_FAILED, "this machine cannot spare ");
        append_size(ev->err, bytes);
        return NULL;
    }
    held->charged = charged;
    return adopt(ev, held, dtype, shape);
}

void *expr_elements(const struct td_tensor *held)
{
    return ((struct held *)held->source)->elements;
}

struct copying {
    const struct td_tensor *tensor;
    char *out;
    struct td_position_map positions;
};

bool expr_run_tasks(struct expr_eval *ev, const struct td_tensor *input, size_t count, td_task *task, void *context)
{
    if (!input->source->sequential)
        return !count || td_parallel(count, task, context, ev->err);
    for (size_t i = 0; i < count; i++)
        if (!td_job_poll(ev->err) || !task(context, i, ev->err))
            return false;
    return true;
}

/* A slab is a range of the tensor in the order of storage. */
static bool copy_slab(void *context, size_t slab, struct td_error *err)
{
    const struct copying *copying = context;
    const struct td_tensor *stored = copying->tensor;
    uint64_t end = TD_MIN(((uint64_t)slab + 1) * COPY_CHUNK, stored->count);
    for (uint64_t at = (uint64_t)slab * COPY_CHUNK, taken; at < end; at += taken) {
        struct td_index_box box;
        taken = td_shape_first_box(&stored->shape, at, end - at, &box);
        char *out = copying->out + td_position_of(&copying->positions, at) * stored->dtype->size;
        if (!td_tensor_read_box(stored, &box, copying->positions.steps, out, err))
            return false;
    }
    return true;
}

bool expr_read_all(struct expr_eval *ev, const struct td_tensor *tensor, void *out)
{
    size_t order[TD_MAX_RANK];
    td_tensor_storage_order(tensor, order);
    struct td_tensor *stored = td_tensor_transpose(tensor, order);
    struct copying copying = { stored, out };
    td_position_map_init(&copying.positions, &tensor->shape, order);
    bool ok = expr_run_tasks(ev, tensor, TD_CEIL_DIV(tensor->count, COPY_CHUNK), copy_slab, &copying);
    td_tensor_unref(stored);
    return ok;
}

struct td_tensor *expr_copy(struct expr_eval *ev, struct td_tensor *tensor)
{
    struct td_tensor *copy = tensor ? expr_hold(ev, tensor->dtype, &tensor->shape) : NULL;
    return copy && expr_read_all(ev, tensor, expr_elements(copy)) ? copy : NULL;
}

struct td_tensor *expr_scalar(struct expr_eval *ev, const struct td_dtype *dtype, struct td_value value)
{
    struct held *held = td_calloc(1, sizeof *held + dtype->size);
    td_encode(dtype, value, held->elements);
    return adopt(ev, held, dtype, &(struct td_shape){ 0 });
}

struct td_tensor *expr_integer(struct expr_eval *ev, int64_t value)
{
    return expr_scalar(ev, TD_DTYPE(TD_INT64), (struct td_value){ .integer = value });
}

struct td_tensor *expr_real(struct expr_eval *ev, double value)
{
    return expr_scalar(ev, TD_DTYPE(TD_FLOAT64), (struct td_value){ .real = value });
}

struct td_tensor *expr_bool(struct expr_eval *ev, bool value)
{
    return expr_scalar(ev, TD_DTYPE(TD_TYPE_BOOL), (struct td_value){ .integer = value });
}
