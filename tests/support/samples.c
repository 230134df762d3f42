#include "support/samples.h"

#include <inttypes.h>
#include <math.h>

#define DEVICE "_tfdbg_device_,job_localhost,replica_0,task_0,device_CPU_0"

double random_real(uint64_t *state, bool special)
{
    static const double specials[] = { NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-7, -1e-40, 5e-324 };
    if (special && !random_below(state, 12))
        return specials[random_below(state, TD_COUNT(specials))];
    double value = (random_unit(state) - 0.4) * 200;
    return random_below(state, 4) ? value : round(value);
}

static struct td_tensor *random_strings(uint64_t *state, const struct td_shape *shape, uint64_t count)
{
    enum { WIDTH = 12 };
    static const char letters[] = "ab, ]'\n\xff";
    const struct td_dtype *dtype = TD_DTYPE(TD_BYTES);
    char *text = td_calloc(count + 1, WIDTH);
    for (uint64_t i = 0; i < count; i++)
        for (size_t k = random_below(state, WIDTH); k--;)
            text[i * WIDTH + k] = letters[random_below(state, strlen(letters))];
    struct td_bytes *bytes = td_bytes_adopt("strings", text, count * WIDTH);
    struct td_source *source = td_source_packed(bytes, dtype, (struct td_packing){ .string_width = WIDTH });
    td_bytes_unref(bytes);
    return td_tensor_new(dtype, shape, source);
}

struct td_tensor *random_tensor(uint64_t *state, const struct td_dtype *dtype, const struct td_shape *shape)
{
    uint64_t count;
    assert_true(td_shape_count(shape, &count));
    if (dtype->kind == TD_STRING)
        return random_strings(state, shape, count);
    char *elements = td_calloc(count, dtype->size);
    double scale = random_below(state, 4) ? 1 : 1e-6; /* which makes the layout scientific */
    for (uint64_t i = 0; i < count; i++) {
        struct td_value value = { .real = scale * random_real(state, true) };
        value.imaginary = dtype->kind == TD_COMPLEX ? random_real(state, true) : 0;
        if (!td_is_inexact(dtype)) {
            value.integer = (int64_t)random_below(state, dtype->kind == TD_BOOL ? 2 : 3000);
            value.integer -= dtype->kind == TD_SIGNED ? 1000 : 0;
            value.real = (double)value.integer;
        }
        td_encode(dtype, value, elements + i * dtype->size);
    }
    return td_tensor_adopt(dtype, shape, elements);
}

static bool read_ramp(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    for (uint64_t i = 0, value = first; i < count; i++, value++)
        memcpy((char *)out + i * sizeof value, &value, sizeof value);
    return true;
}

static void destroy_ramp(struct td_source *source)
{
}

struct td_tensor *ramp_tensor(const struct td_shape *shape)
{
    return td_tensor_new(TD_DTYPE(TD_INT64), shape,
                         TD_NEW(struct td_source, .read = read_ramp, .destroy = destroy_ramp));
}

static void add_field(struct td_buffer *out, int number, const void *bytes, size_t length)
{
    td_buffer_putc(out, (char)(number << 3 | 2));
    size_t rest = length;
    for (; rest > 0x7f; rest >>= 7)
        td_buffer_putc(out, (char)(rest | 0x80));
    td_buffer_putc(out, (char)rest);
    td_buffer_add(out, bytes, length);
}

static void wrap_in_field(struct td_buffer *message, int number)
{
    struct td_buffer outer = { 0 };
    add_field(&outer, number, message->data, message->length);
    td_buffer_free(message);
    *message = outer;
}

void write_scalar_dump(const char *run, const char *node, uint64_t time, float value)
{
    enum { CONTENT = 4, TENSOR = 8, VALUE = 1, SUMMARY = 5 };
    struct td_buffer event = { 0 };
    td_buffer_puts(&event, "\x08\x01"); /* float32 */
    add_field(&event, CONTENT, &value, sizeof value);
    wrap_in_field(&event, TENSOR);
    wrap_in_field(&event, VALUE);
    wrap_in_field(&event, SUMMARY);
    char *name = td_sprintf(DEVICE "/%s_0_DebugIdentity_%" PRIu64, node, time);
    write_file(run, name, "w", event.data, event.length);
    free(name);
    td_buffer_free(&event);
}

void write_chain_graph(const char *run, const char *const *nodes, size_t count)
{
    enum { NAME = 1, OP = 2, INPUT = 3, NODE = 1, GRAPH = 4 };
    struct td_buffer event = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct td_buffer node = { 0 };
        add_field(&node, NAME, nodes[i], strlen(nodes[i]));
        add_field(&node, OP, "Neg", strlen("Neg"));
        if (i)
            add_field(&node, INPUT, nodes[i - 1], strlen(nodes[i - 1]));
        add_field(&event, NODE, node.data, node.length);
        td_buffer_free(&node);
    }
    wrap_in_field(&event, GRAPH);
    write_file(run, DEVICE "/_tfdbg_graph_hash1_1", "w", event.data, event.length);
    td_buffer_free(&event);
}
