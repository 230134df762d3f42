/* An expression, given to eval with a few small tensors, and parsed and tested as a condition. */
#include "core/base/job.h"
#include "core/expr/expr.h"
#include "fuzz.h"

enum { MEMORY_LIMIT = 1 << 20 };

/* A name is a letter that picks the dtype, and then a digit for each axis: `k23` is float32 of shape (2, 3). */
static struct td_tensor *resolve(void *context, const char *name, struct td_error *err)
{
    /* Read at any width, these give zeros, NaNs, infinities, and the least and greatest integers. */
    static const uint64_t patterns[] = { 0x3f80000040490fdb, 0,         0x7ff0000000000000, 0x7fc000007f800000,
                                         UINT64_MAX,         INT64_MAX, 0x8000000000000000, 2 };
    const struct td_dtype *dtype = td_dtypes;
    struct td_shape shape = { 0 };
    uint64_t count;
    for (char letter = 'a'; dtype->name && letter != *name; letter++)
        dtype++;
    if (!dtype->name || dtype->kind == TD_OPAQUE) /* no reader gives values of those */
        return td_fail_null(err, "no tensor %s", name);
    while (shape.rank < 3 && td_is_digit(*++name))
        shape.dims[shape.rank++] = *name - '0';
    td_shape_count(&shape, &count);
    struct td_packing packing = { .string_width = dtype->size ? 0 : 4 };
    size_t size = count * (dtype->size + packing.string_width);
    uint8_t *elements = td_malloc(size);
    for (size_t i = 0; i < size; i++)
        elements[i] = ((const uint8_t *)patterns)[i % sizeof patterns];
    struct td_bytes *bytes = td_bytes_adopt("input", elements, size);
    struct td_tensor *tensor = td_tensor_new(dtype, &shape, td_source_packed(bytes, dtype, packing));
    td_bytes_unref(bytes);
    return tensor;
}

static void evaluate(void *expression)
{
    struct td_error err;
    struct td_tensor *result = td_eval(expression, &(struct td_eval_env){ resolve, NULL, MEMORY_LIMIT }, &err);
    exercise_tensor(result);
    td_tensor_unref(result);
}

static void test_condition(const char *expression)
{
    static const uint64_t dims[] = { 2, 3 };
    const struct td_stats stats = {
        .dtype = TD_DTYPE(TD_FLOAT32), .dims = dims, .rank = 2, .size = 6, .nan = 1, .max = 4, .known = UINT8_MAX
    };
    struct td_error err;
    struct td_condition *condition = td_condition_parse(expression, &err);
    if (!condition)
        return;
    td_condition_holds(condition, &(struct td_subject){ "loss:0", "loss", "Mean", "/cpu:0", .stats = stats });
    td_condition_holds(condition, &(struct td_subject){ 0 });
    td_condition_free(condition);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *expression = td_strndup((const char *)data, size);
    td_set_threads(1);
    fuzz_briefly(evaluate, expression);
    test_condition(expression);
    free(expression);
    return 0;
}
