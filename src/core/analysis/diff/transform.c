#include "core/analysis/diff/transform.h"

#include "core/expr/expr.h"

#include <inttypes.h>

const struct td_transform *td_transform_intern(struct td_map *transforms, struct td_transform transform)
{
    const char **texts[] = { &transform.before[0], &transform.after[0], &transform.before[1], &transform.after[1] };
    struct td_buffer key = { 0 };
    for (size_t i = 0; i < TD_COUNT(texts); i++)
        td_buffer_add(&key, *texts[i], strlen(*texts[i]) + 1);
    struct td_entry *entry = key.length > TD_COUNT(texts) ? td_map_at(transforms, key.data, key.length) : NULL;
    td_buffer_free(&key);
    if (entry && !entry->pointer) {
        for (size_t i = 0, at = 0; i < TD_COUNT(texts); at += strlen(*texts[i++]) + 1)
            *texts[i] = entry->key + at;
        entry->pointer = td_memdup(&transform, sizeof transform);
    }
    return entry ? entry->pointer : NULL;
}

void td_transform_print(const struct td_transform *transform, int side, const char *name, struct td_buffer *out)
{
    td_buffer_printf(out, "%s`%s`%s", transform ? transform->before[side] : "", name,
                     transform ? transform->after[side] : "");
}

static struct td_tensor *resolve_to(void *tensor, const char *name, struct td_error *err)
{
    return td_tensor_ref(tensor);
}

struct td_tensor *td_transform_apply(const struct td_transform *transform, int side, struct td_tensor *tensor,
                                     struct td_error *err)
{
    enum { MEMORY_LIMIT = 48 << 20 };
    if (!tensor || !transform || (!*transform->before[side] && !*transform->after[side]))
        return tensor;
    struct td_buffer text = { 0 };
    td_transform_print(transform, side, "x", &text);
    struct td_tensor *result = td_eval(text.data, &(struct td_eval_env){ resolve_to, tensor, MEMORY_LIMIT }, err);
    td_buffer_free(&text);
    td_tensor_unref(tensor);
    return result;
}

struct td_shape td_turned_shape(const struct td_shape shapes[2], struct td_axis_order order, int side)
{
    struct td_shape turned = shapes[side];
    for (size_t i = 0; side == order.side && i < order.rank; i++)
        turned.dims[i] = shapes[side].dims[order.axes[i]];
    return turned;
}

static void print_slice(struct td_buffer *out, struct td_part part)
{
    if (!part.end)
        return;
    td_buffer_putc(out, '[');
    for (uint32_t axis = 0; axis < part.axis; axis++)
        td_buffer_puts(out, ":, ");
    td_buffer_printf(out, "%" PRIu32 ":%" PRIu32 "]", part.start, part.end);
}

static void print_reshape(struct td_buffer *out, const struct td_shape *from, const struct td_shape *to)
{
    if (td_shape_equal(from, to))
        return;
    td_buffer_puts(out, to->rank ? ".reshape" : ".squeeze");
    td_shape_print(out, to->dims, to->rank);
}

static void print_transpose(struct td_buffer *out, struct td_axis_order order)
{
    uint64_t axes[TD_MOST_TURNED_AXES];
    for (size_t i = 0; i < order.rank; i++) /* a transposition of this side is undone on the other */
        axes[order.side ? i : order.axes[i]] = order.side ? order.axes[i] : i;
    if (order.rank)
        td_buffer_puts(out, order.rank == 2 ? ".T" : ".transpose");
    if (order.rank > 2)
        td_shape_print(out, axes, order.rank);
}

const struct td_transform *td_transform_make(struct td_map *transforms, const struct td_part parts[2],
                                             const struct td_shape shapes[2], struct td_axis_order order)
{
    struct td_buffer texts[2] = { 0 };
    struct td_shape own = td_turned_shape(shapes, order, 0), other = td_turned_shape(shapes, order, 1);
    for (int side = 0; side < 2; side++)
        print_slice(&texts[side], parts[side]);
    if (order.side)
        print_transpose(&texts[1], order);
    print_reshape(&texts[1], &other, &own);
    if (!order.side)
        print_transpose(&texts[1], order);
    const struct td_transform *transform = td_transform_intern(
        transforms, (struct td_transform){ { "", "" }, { td_buffer_text(&texts[0]), td_buffer_text(&texts[1]) } });
    td_buffer_free(&texts[0]);
    td_buffer_free(&texts[1]);
    return transform;
}
