/* The source behind elementwise results. A read fetches a span of each operand, and computes it block by block. */
#include "core/expr/eval.h"

/* Each level of an expression has its spans while the levels below it are read, so deep levels get short ones. */
enum { LONG_SPAN_BYTES = 64 << 10, SHORT_SPAN_BYTES = 8 << 10, LEVELS_WITH_LONG_SPANS = 8 };
static _Thread_local int level;

struct mapped {
    struct td_source base;
    struct expr_mapping mapping; /* owns its operands; each has one element or the result's shape */
};

/* Not inlined, so that its blocks are not on the stack while the operands are read. */
__attribute__((noinline)) static void compute(const struct expr_mapping *mapping, const char *spans, size_t span_bytes,
                                              size_t count, char *out)
{
    union expr_block in[EXPR_MOST_OPERANDS], result;
    for (size_t done = 0; done < count; done += EXPR_BLOCK) {
        size_t length = TD_MIN(EXPR_BLOCK, count - done);
        for (size_t k = 0; k < mapping->count; k++) {
            const struct td_tensor *operand = mapping->operands[k];
            if (operand->count > 1 || !done)
                expr_load(operand->dtype, spans + k * span_bytes + done * operand->dtype->size, length, mapping->domain,
                          &in[k]);
        }
        if (mapping->loop)
            mapping->loop(in, &result, length);
        expr_store(mapping->dtype, mapping->loop ? &result : in, length, out + done * mapping->dtype->size);
    }
}

/* A scalar is repeated over one block, which then serves the whole span. */
static bool read_operand(const struct td_tensor *operand, uint64_t first, size_t count, char *span,
                         struct td_error *err)
{
    if (operand->count > 1)
        return td_tensor_read(operand, first, count, span, err);
    if (!td_tensor_read(operand, 0, 1, span, err))
        return false;
    size_t wanted = TD_MIN(count, EXPR_BLOCK) * operand->dtype->size;
    for (size_t filled = operand->dtype->size; filled < wanted; filled *= 2)
        memcpy(span + filled, span, TD_MIN(filled, wanted - filled));
    return true;
}

static bool read_mapped(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct expr_mapping *mapping = &((struct mapped *)source)->mapping;
    size_t widest = 1;
    for (size_t k = 0; k < mapping->count; k++)
        widest = TD_MAX(widest, mapping->operands[k]->count > 1 ? mapping->operands[k]->dtype->size : 1);
    size_t span = TD_MIN(count, (level < LEVELS_WITH_LONG_SPANS ? LONG_SPAN_BYTES : SHORT_SPAN_BYTES) / widest);
    size_t span_bytes = TD_MAX(span * widest, TD_MIN(span, EXPR_BLOCK) * TD_LARGEST_ELEMENT);
    char *spans = td_malloc(mapping->count * span_bytes);
    bool ok = true;
    level++;
    for (size_t done = 0; ok && done < count; done += span) {
        size_t length = TD_MIN(span, count - done);
        ok = td_job_poll(err);
        for (size_t k = 0; ok && k < mapping->count; k++)
            ok = read_operand(mapping->operands[k], first + done, length, spans + k * span_bytes, err);
        if (ok)
            compute(mapping, spans, span_bytes, length, (char *)out + done * mapping->dtype->size);
    }
    level--;
    free(spans);
    return ok;
}

static void destroy_mapped(struct td_source *source)
{
    const struct expr_mapping *mapping = &((struct mapped *)source)->mapping;
    for (size_t k = 0; k < mapping->count; k++)
        td_tensor_unref(mapping->operands[k]);
}

static struct td_tensor *spread(struct expr_eval *ev, struct td_tensor *operand, const struct td_shape *shape)
{
    return expr_keep(ev, td_tensor_broadcast(operand, shape));
}

/* The source runs in the order in which the largest operand is stored, so (x.T * 2).sum() reads x from end to end. */
static struct td_tensor *lay_out(struct expr_eval *ev, struct expr_mapping mapping, const struct td_shape *shape)
{
    struct td_tensor *largest = mapping.operands[0];
    for (size_t k = 1; k < mapping.count; k++)
        largest = mapping.operands[k]->count > largest->count ? mapping.operands[k] : largest;
    size_t order[TD_MAX_RANK];
    for (size_t axis = 0; axis < TD_MAX_RANK; axis++)
        order[axis] = axis;
    if (td_shape_equal(&largest->shape, shape))
        td_tensor_storage_order(largest, order);
    struct td_shape stored = { shape->rank };
    for (size_t axis = 0; axis < shape->rank; axis++)
        stored.dims[axis] = shape->dims[order[axis]];

    struct mapped *self = TD_NEW(struct mapped, { .read = read_mapped, .destroy = destroy_mapped });
    self->mapping = mapping;
    for (size_t k = 0; k < mapping.count; k++) {
        struct td_tensor *operand = mapping.operands[k];
        self->mapping.operands[k] =
            operand->count == 1 ? td_tensor_ref(operand) : td_tensor_transpose(spread(ev, operand, shape), order);
        td_source_derive(&self->base, self->mapping.operands[k]);
    }
    return expr_transpose_back(ev, expr_keep(ev, td_tensor_new(mapping.dtype, &stored, &self->base)), order);
}

static bool widen_shape(struct expr_eval *ev, struct td_shape *shape, const struct td_shape *other)
{
    struct td_shape joint = { 0 };
    if (td_shape_broadcast(shape, other, &joint)) {
        *shape = joint;
        return true;
    }
    return expr_shapes_clash(ev, shape, other, joint.rank ? "broadcast to too many elements" : "do not broadcast");
}

struct td_tensor *expr_map(struct expr_eval *ev, struct expr_mapping mapping)
{
    struct td_shape shape = { 0 };
    for (size_t k = 0; k < mapping.count; k++)
        if (!mapping.operands[k])
            return NULL;
    for (size_t k = 0; k < mapping.count; k++) {
        struct td_tensor **operand = &mapping.operands[k];
        if (!widen_shape(ev, &shape, &(*operand)->shape) ||
            ((*operand)->count == 1 && !(*operand = expr_copy(ev, *operand))))
            return NULL;
    }
    struct td_tensor *result = lay_out(ev, mapping, &shape);
    return result->count == 1 ? expr_copy(ev, result) : result;
}

struct td_tensor *expr_cast(struct expr_eval *ev, struct td_tensor *tensor, const struct td_dtype *dtype)
{
    if (!dtype || !expr_numeric(ev, tensor))
        return NULL;
    if (!td_is_numeric(dtype))
        return td_fail_null(ev->err, "numbers cannot be converted to %s", dtype->name);
    if (tensor->dtype == dtype)
        return tensor;
    enum expr_domain domain = expr_domain_of(dtype->kind == TD_BOOL ? tensor->dtype : dtype);
    expr_loop *loop = dtype->kind == TD_BOOL ? expr_nonzero_loops[domain] : NULL;
    return expr_map(ev, (struct expr_mapping){ loop, domain, dtype, 1, { tensor } });
}
