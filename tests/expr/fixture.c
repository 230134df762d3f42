#include "fixture.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <math.h>

static _Atomic uint64_t read_count;

uint64_t elements_read(void)
{
    return atomic_exchange(&read_count, 0);
}

static bool read_ramp(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    for (size_t i = 0; i < count; i++)
        memcpy((char *)out + i * sizeof(float), &(float){ (float)((first + i) % 1000) }, sizeof(float));
    read_count += count;
    return true;
}

static bool read_broken(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    return td_fail(err, "the disk failed");
}

static void destroy_nothing(struct td_source *source)
{
}

static struct td_tensor *words(void)
{
    struct td_bytes *bytes = td_bytes_adopt("words", td_strdup("onetwosix"), 9);
    struct td_source *source = td_source_packed(bytes, TD_DTYPE(TD_BYTES), (struct td_packing){ .string_width = 3 });
    td_bytes_unref(bytes);
    return td_tensor_new(TD_DTYPE(TD_BYTES), &(struct td_shape){ 1, { 3 } }, source);
}

static struct td_tensor *resolve(void *context, const char *name, struct td_error *err)
{
    if (td_equal(name, "words"))
        return words();
    if (!td_starts(name, "ramp") && !td_starts(name, "stream") && !td_starts(name, "broken"))
        return td_fail_null(err, "no tensor <%s>", name);
    struct td_shape shape = { 0 };
    for (const char *at = strchr(name, ' '); at; at = strchr(at + 1, ' '))
        shape.dims[shape.rank++] = strtoull(at, NULL, 10);
    return td_tensor_new(TD_DTYPE(TD_FLOAT32), &shape,
                         TD_NEW(struct td_source, .sequential = td_starts(name, "stream"), .destroy = destroy_nothing,
                                .read = td_starts(name, "broken") ? read_broken : read_ramp));
}

struct td_tensor *evaluate_within(const char *expression, uint64_t memory_limit, struct td_error *err)
{
    return td_eval(expression, &(struct td_eval_env){ resolve, NULL, memory_limit }, err);
}

static void print_number(struct td_buffer *out, const struct td_dtype *dtype, const void *element)
{
    struct td_value value = td_decode(dtype, element);
    if (dtype->kind == TD_COMPLEX)
        td_buffer_printf(out, " %g%+gj", value.real, value.imaginary);
    else if (dtype->kind == TD_FLOAT)
        td_buffer_printf(out, " %.7g", isnan(value.real) ? NAN : value.real);
    else
        td_buffer_printf(out, dtype->kind == TD_SIGNED ? " %" PRId64 : " %" PRIu64, value.integer);
}

static void print_tensor(struct td_buffer *out, const struct td_tensor *tensor)
{
    struct td_buffer word = { 0 };
    struct td_error err;
    size_t size = tensor->dtype->size;
    char *elements = td_malloc(tensor->count * size);
    td_buffer_printf(out, "%s ", tensor->dtype->name);
    td_shape_print(out, tensor->shape.dims, tensor->shape.rank);
    assert_ok(!size || td_tensor_read(tensor, 0, tensor->count, elements, &err), &err);
    for (uint64_t i = 0; i < tensor->count; i++) {
        assert_ok(size || td_tensor_string(tensor, i, SIZE_MAX, &word, &err), &err);
        if (size)
            print_number(out, tensor->dtype, elements + i * size);
        else
            td_buffer_printf(out, " %s", word.data);
    }
    td_buffer_free(&word);
    free(elements);
}

void assert_gives_within(const char *expression, uint64_t memory_limit, const char *expected)
{
    struct td_error err;
    struct td_buffer got = { 0 };
    struct td_tensor *result = evaluate_within(expression, memory_limit, &err);
    if (result)
        print_tensor(&got, result);
    if (!td_equal(got.data, expected))
        fail_msg("%s gives \"%s\", not \"%s\"", expression, result ? got.data : err.message, expected);
    td_buffer_free(&got);
    td_tensor_unref(result);
}

void assert_gives(const char *expression, const char *expected)
{
    assert_gives_within(expression, 64 * MIB, expected);
}

void assert_refused(const char *expression, const char *piece_of_message)
{
    struct td_error err = { 0 };
    if (evaluate_within(expression, 64 * MIB, &err))
        fail_msg("%s is not refused", expression);
    assert_contains(err.message, piece_of_message);
}

char *nest(const char *before, const char *middle, const char *after, int times)
{
    struct td_buffer text = { 0 };
    for (int i = 0; i <= 2 * times; i++)
        td_buffer_puts(&text, i < times ? before : i == times ? middle : after);
    return td_buffer_take(&text);
}
