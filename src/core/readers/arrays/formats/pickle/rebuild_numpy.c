/* NumPy's arrays and scalars in a pickle, and their like. Their bytes lie in the pickle itself. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/loose_numbers.h"
#include "core/readers/arrays/formats/npy_header.h"
#include "core/readers/arrays/formats/pickle/rebuild_private.h"

/* `fields` has a dtype and an offset for each name. */
static void refuse_record(const struct td_pickle *pickle, td_py fields, struct td_array *array)
{
    td_npy_refuse_record(array);
    array->holds_no_floats = true;
    for (uint32_t cell = td_py_at(pickle, fields)->first; cell && array->holds_no_floats;) {
        td_py_next(pickle, &cell);
        td_py dtype = td_py_item(pickle, td_py_next(pickle, &cell), 0);
        array->holds_no_floats =
            !strchr(TD_NPY_KINDS_WITH_FLOATS, *td_py_text(pickle, td_py_argument(pickle, dtype, 0)));
    }
}

/* NumPy's own dtypes are pickled as a code, and those of ml_dtypes as a class. The byte order is in the state. */
static bool read_dtype(const struct td_pickle *pickle, td_py dtype, struct td_array *array)
{
    enum { BYTE_ORDER_AT = 1, FIELDS_AT = 3 };
    struct td_py_word maker = td_py_maker(pickle, dtype);
    if (td_ends(maker.text, "_string_dtype_kwargs") || td_ends(maker.text, "_stringdtype_kwargs")) {
        td_npy_set_dtype(array, "O");
        return false;
    }
    if (!td_equal(maker.text, "numpy.dtype"))
        return td_malformed(array, "dtype");
    td_py type = td_py_argument(pickle, dtype, 0), state = td_py_at(pickle, dtype)->state;
    struct td_py_word name = td_py_word(pickle, type);
    if (td_py_item(pickle, state, FIELDS_AT))
        refuse_record(pickle, td_py_item(pickle, state, FIELDS_AT + 1), array);
    else if (td_py_at(pickle, type)->kind == TD_PY_GLOBAL)
        td_rebuild_dtype(pickle, type, array);
    else
        td_npy_set_dtype(array, name.text);
    array->big_endian = *td_py_word(pickle, td_py_item(pickle, state, BYTE_ORDER_AT)).text == '>';
    return array->state == TD_ARRAY_READABLE;
}

static uint64_t element_size(const struct td_array *array)
{
    return array->dtype->size ? array->dtype->size : array->string_width;
}

static void read_array(const struct td_py_call *call, td_py shape, td_py dtype, td_py data)
{
    const struct td_pickle *pickle = call->pickle;
    struct td_array *array = call->array;
    if (!td_rebuild_shape(pickle, shape, array) || !read_dtype(pickle, dtype, array)) {
        call->rebuilt->is_wrapper = td_npy_holds_objects(array);
        call->rebuilt->objects = call->rebuilt->is_wrapper ? data : 0;
        return;
    }
    uint64_t count, needed;
    td_py_payload(pickle, data, &array->payload);
    if (td_shape_count(&array->shape, &count) &&
        (__builtin_mul_overflow(count, element_size(array), &needed) || needed > array->payload.length))
        td_malformed(array, "data");
    array->storage = call->checkpoint->pickle_extent;
    td_py_at(pickle, data)->marks |= TD_PY_CONSUMED;
}

/* The state is (version, shape, dtype, whether in Fortran order, data). A masked array's goes on with its mask, and
 * other subclasses may pair it with their attributes. */
static void read_state(const struct td_py_call *call, td_py state)
{
    const struct td_pickle *pickle = call->pickle;
    if (td_py_at(pickle, td_py_item(pickle, state, 0))->kind == TD_PY_TUPLE && !td_py_item(pickle, state, 2))
        state = td_py_item(pickle, state, 0);
    call->array->column_major = td_py_at(pickle, td_py_item(pickle, state, 3))->integer;
    read_array(call, td_py_item(pickle, state, 1), td_py_item(pickle, state, 2), td_py_item(pickle, state, 4));
}

void td_read_numpy_state(const struct td_py_call *call)
{
    read_state(call, call->state);
    if (td_ends(td_py_word(call->pickle, call->arguments[0]).text, ".MaskedArray"))
        td_array_mark(call->array, TD_ARRAY_READABLE, "these are all its values, the masked ones too");
}

void td_read_jax_array(const struct td_py_call *call)
{
    read_state(call, call->arguments[2]);
}

/* array.array: the arguments are its class, its type code, the number of its machine format, and its bytes. */
void td_read_python_array(const struct td_py_call *call)
{
    static const char *const FORMATS[] = {
        "u1",  "i1",  "<u2", ">u2", "<i2", ">i2", "<u4", ">u4", "<i4", ">i4", "<u8",
        ">u8", "<i8", ">i8", "<f4", ">f4", "<f8", ">f8", "<u2", ">u2", "<u4", ">u4"
    };
    struct td_array *array = call->array;
    uint64_t format;
    if (!td_py_count(call->pickle, call->arguments[2], &format) || format >= TD_COUNT(FORMATS) ||
        !td_py_payload(call->pickle, call->arguments[3], &array->payload)) {
        td_malformed(array, "data");
        return;
    }
    td_npy_set_dtype(array, FORMATS[format]);
    array->has_shape = true;
    td_array_add_axis(array, array->payload.length / array->dtype->size);
    array->storage = call->checkpoint->pickle_extent;
    td_py_at(call->pickle, call->arguments[3])->marks |= TD_PY_CONSUMED;
}

/* Axis i of the array is axis order[i] of what is stored. */
static void permute_axes(const struct td_py_call *call, td_py order)
{
    struct td_array *array = call->array;
    struct td_shape stored = array->shape;
    uint64_t steps[TD_MAX_RANK], axis, seen = 0;
    uint32_t cell = td_py_at(call->pickle, order)->first;
    td_shape_steps(&stored, steps);
    array->has_strides = true;
    for (size_t i = 0; i < stored.rank; i++) {
        if (!td_py_count(call->pickle, td_py_next(call->pickle, &cell), &axis) || axis >= stored.rank ||
            seen >> axis & 1) {
            td_malformed(array, "order of axes");
            return;
        }
        seen |= 1ULL << axis;
        array->shape.dims[i] = stored.dims[axis];
        array->strides[i] = steps[axis];
    }
}

/* The arguments are the data, the dtype, the shape, the order, and for the order K that of the axes. */
void td_read_numpy_buffer(const struct td_py_call *call)
{
    struct td_py_word order = td_py_word(call->pickle, call->arguments[3]);
    call->array->column_major = td_equal(order.text, "F");
    read_array(call, call->arguments[2], call->arguments[1], call->arguments[0]);
    if (td_equal(order.text, "K"))
        permute_axes(call, call->arguments[4]);
    else if (!td_word_in(order.text, "C F"))
        td_malformed(call->array, "order");
}

bool td_describe_scalar(const struct td_pickle *pickle, td_py value, struct td_array *array, struct td_buffer *element)
{
    struct td_py_word maker = td_py_maker(pickle, value);
    if (!td_starts(maker.text, "numpy.") || !td_ends(maker.text, ".scalar"))
        return false;
    if (!read_dtype(pickle, td_py_argument(pickle, value, 0), array))
        return true;
    td_py_short_bytes(pickle, td_py_argument(pickle, value, 1), element);
    array->holds_no_floats = !td_is_inexact(array->dtype);
    if (element->length == element_size(array))
        td_loose_set_values(array, element);
    else
        td_malformed(array, "data");
    return true;
}

struct td_tensor *td_rebuild_scalar(const struct td_pickle *pickle, td_py value)
{
    struct td_array array = { 0 };
    struct td_buffer element = { 0 };
    bool is_sound = td_describe_scalar(pickle, value, &array, &element) && array.state == TD_ARRAY_READABLE;
    struct td_tensor *scalar = is_sound ? td_loose_tensor(&array) : NULL;
    td_buffer_free(&element);
    return scalar;
}
