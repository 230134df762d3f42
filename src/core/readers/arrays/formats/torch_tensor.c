/* What the calls that would rebuild a tensor, or a NumPy array, say about it. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/npy.h"
#include "core/readers/arrays/formats/torch.h"

enum { MOST_WRAPPERS = 8, MOST_ARGUMENTS = 8 };

struct call {
    const struct td_checkpoint *checkpoint;
    const struct td_pickle *pickle;
    td_py arguments[MOST_ARGUMENTS], state;
    struct td_array *array;
};

static bool malformed(const struct call *call, const char *part)
{
    return td_array_mark(call->array, TD_ARRAY_BROKEN, "its %s in the pickle is malformed", part);
}

static bool read_count(const struct call *call, td_py value, uint64_t *count)
{
    const struct td_py_value *number = td_py_at(call->pickle, value);
    *count = (uint64_t)number->integer;
    return number->kind == TD_PY_INT && number->integer >= 0;
}

static bool read_shape(const struct call *call, td_py shape)
{
    const struct td_pickle *pickle = call->pickle;
    if (td_equal(td_py_maker(pickle, shape).text, "torch.Size"))
        shape = td_py_item(pickle, td_py_at(pickle, shape)->tail, 0);
    if (td_py_at(pickle, shape)->kind != TD_PY_TUPLE)
        return malformed(call, "shape");
    call->array->has_shape = true;
    for (uint32_t cell = td_py_at(pickle, shape)->first; cell;) {
        uint64_t length;
        if (!read_count(call, td_py_next(pickle, &cell), &length))
            return malformed(call, "shape");
        if (!td_array_add_axis(call->array, length))
            return false;
    }
    return true;
}

static bool read_strides(const struct call *call, td_py strides)
{
    uint32_t cell = td_py_at(call->pickle, strides)->first;
    call->array->has_strides = true;
    for (size_t axis = 0; axis < call->array->shape.rank; axis++)
        if (!read_count(call, td_py_next(call->pickle, &cell), &call->array->strides[axis]))
            return malformed(call, "list of strides");
    return !cell || malformed(call, "list of strides");
}

/* `global` is a dtype, or a class of storages, as `naming` says. */
static bool read_dtype(const struct call *call, td_py global, enum td_naming naming)
{
    if (td_py_at(call->pickle, global)->kind != TD_PY_GLOBAL)
        return malformed(call, "dtype");
    struct td_py_word name = td_py_word(call->pickle, td_py_at(call->pickle, global)->tail);
    const struct td_dtype *dtype = td_dtype_find(naming, name.text);
    /* PyTorch's types of less than a byte have no settled layout. */
    if (!dtype || !td_is_numeric(dtype) || dtype->bits)
        return td_array_mark(call->array, TD_ARRAY_REFUSED, "its dtype %s is unknown", name.text);
    call->array->dtype = dtype;
    return true;
}

/* A storage's id is ("storage", its class, its key, its device, its length). */
static td_py storage_field(const struct call *call, size_t index)
{
    const struct td_py_value *storage = td_py_at(call->pickle, call->arguments[0]);
    return storage->kind == TD_PY_PERSISTENT ? td_py_item(call->pickle, storage->head, index) : 0;
}

static bool find_storage(const struct call *call)
{
    struct td_py_word key = td_py_word(call->pickle, storage_field(call, 2));
    const struct td_zip_member *member = td_map_get(&call->checkpoint->storages, key.text);
    if (!*key.text)
        return malformed(call, "storage");
    if (member)
        return td_zip_store(member, call->array);
    if (call->checkpoint->salvaged)
        return td_array_mark(call->array, TD_ARRAY_CUT, "cut short: the file ends before its values");
    return td_array_mark(call->array, TD_ARRAY_BROKEN, "its storage data/%s is not in the archive", key.text);
}

static bool has_flag(const struct call *call, td_py metadata, const char *name)
{
    const struct td_py_value *flag = td_py_at(call->pickle, td_py_get(call->pickle, metadata, name));
    return flag->kind == TD_PY_BOOL && flag->integer;
}

/* The first arguments are always the storage, the offset in it, the shape and the strides. */
static void read_view(const struct call *call, td_py dtype, enum td_naming naming, td_py metadata)
{
    struct td_array *array = call->array;
    uint64_t offset;
    if (!read_shape(call, call->arguments[2]) || !read_strides(call, call->arguments[3]) || !find_storage(call) ||
        !read_dtype(call, dtype, naming))
        return;
    if (!read_count(call, call->arguments[1], &offset) ||
        __builtin_mul_overflow(offset, array->dtype->size, &array->start))
        malformed(call, "offset");
    array->big_endian = call->checkpoint->big_endian;
    array->conjugated = has_flag(call, metadata, "conj");
    array->negated = has_flag(call, metadata, "neg");
}

static void read_typed_storage(const struct call *call)
{
    read_view(call, storage_field(call, 1), TD_BY_TORCH_STORAGE, call->arguments[6]);
}

static void read_untyped_storage(const struct call *call)
{
    read_view(call, call->arguments[6], TD_BY_NAME, call->arguments[7]);
}

static void read_quantised(const struct call *call)
{
    read_view(call, storage_field(call, 1), TD_BY_TORCH_STORAGE, 0);
    td_array_mark(call->array, TD_ARRAY_READABLE, "these are the stored integers, without scale and zero point");
}

static void read_meta(const struct call *call)
{
    read_dtype(call, call->arguments[0], TD_BY_NAME);
    read_shape(call, call->arguments[1]);
    td_array_mark(call->array, TD_ARRAY_NO_VALUES, "it was saved from the meta device");
}

static void read_subclass(const struct call *call)
{
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is of the class %s; save a plain tensor",
                  td_py_word(call->pickle, call->arguments[0]).text);
    read_dtype(call, call->arguments[1], TD_BY_NAME);
    read_shape(call, call->arguments[2]);
}

static void read_sparse(const struct call *call)
{
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is a sparse tensor; save its to_dense() or its values()");
}

static void read_nested(const struct call *call)
{
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is a nested tensor; save its unbind()");
}

/* NumPy's own dtypes are pickled as a code, and those of ml_dtypes as a class. The byte order is in the state. */
static bool read_numpy_dtype(const struct call *call, td_py dtype)
{
    const struct td_pickle *pickle = call->pickle;
    if (!td_equal(td_py_maker(pickle, dtype).text, "numpy.dtype"))
        return malformed(call, "dtype");
    td_py type = td_py_item(pickle, td_py_at(pickle, dtype)->tail, 0);
    struct td_py_word name = td_py_word(pickle, type);
    if (td_starts(name.text, "ml_dtypes."))
        read_dtype(call, type, TD_BY_NAME);
    else
        td_npy_set_dtype(call->array, name.text);
    call->array->big_endian = *td_py_word(pickle, td_py_item(pickle, td_py_at(pickle, dtype)->state, 1)).text == '>';
    return call->array->state == TD_ARRAY_READABLE;
}

/* Its bytes lie in the pickle itself. Protocol 2 has no bytes, and spells them as a call that encodes text. */
static void read_numpy(const struct call *call, td_py shape, td_py dtype, td_py data)
{
    const struct td_pickle *pickle = call->pickle;
    struct td_array *array = call->array;
    if (!read_shape(call, shape) || !read_numpy_dtype(call, dtype))
        return;
    bool is_text = td_equal(td_py_maker(pickle, data).text, "_codecs.encode");
    const struct td_py_value *bytes =
        td_py_at(pickle, is_text ? td_py_item(pickle, td_py_at(pickle, data)->tail, 0) : data);
    uint64_t count, length = bytes->kind == (is_text ? TD_PY_TEXT : TD_PY_BYTES) ? bytes->length : 0;
    uint64_t width = array->dtype->size ? array->dtype->size : array->string_width, needed;
    if (td_shape_count(&array->shape, &count) && (__builtin_mul_overflow(count, width, &needed) || needed > length))
        malformed(call, "data");
    array->storage = call->checkpoint->pickle_extent;
    array->start = length ? bytes->at : 0;
    array->latin1_length = is_text ? length : 0;
}

/* The state is (version, shape, dtype, whether in Fortran order, data). */
static void read_numpy_state(const struct call *call)
{
    const struct td_pickle *pickle = call->pickle;
    call->array->column_major = td_py_at(pickle, td_py_item(pickle, call->state, 3))->integer;
    read_numpy(call, td_py_item(pickle, call->state, 1), td_py_item(pickle, call->state, 2),
               td_py_item(pickle, call->state, 4));
}

static void read_numpy_buffer(const struct call *call)
{
    struct td_py_word order = td_py_word(call->pickle, call->arguments[3]);
    call->array->column_major = td_equal(order.text, "F");
    if (!td_word_in(order.text, "C F"))
        td_array_mark(call->array, TD_ARRAY_REFUSED, "it is a NumPy array with permuted axes; save a copy() of it");
    read_numpy(call, call->arguments[2], call->arguments[1], call->arguments[0]);
}

static const struct {
    const char *functions;
    void (*read)(const struct call *call);
} builders[] = {
    { "torch._utils._rebuild_tensor_v2 torch._utils._rebuild_tensor", read_typed_storage },
    { "torch._utils._rebuild_tensor_v3", read_untyped_storage },
    { "torch._utils._rebuild_qtensor", read_quantised },
    { "torch._utils._rebuild_meta_tensor_no_storage", read_meta },
    { "torch._utils._rebuild_wrapper_subclass", read_subclass },
    { "torch._utils._rebuild_sparse_tensor torch._utils._rebuild_sparse_csr_tensor", read_sparse },
    { "torch._utils._rebuild_nested_tensor", read_nested },
    { "numpy._core.multiarray._reconstruct numpy.core.multiarray._reconstruct", read_numpy_state },
    { "numpy._core.numeric._frombuffer numpy.core.numeric._frombuffer", read_numpy_buffer },
};

/* These take the tensor as their first argument. */
static const char WRAPPERS[] = "torch._utils._rebuild_parameter torch._utils._rebuild_parameter_with_state "
                               "torch._utils._rebuild_device_tensor_from_cpu_tensor "
                               "torch._utils._rebuild_device_tensor_from_numpy";
/* These take a function, a class, and the function's arguments. */
static const char FORWARDERS[] = "torch._tensor._rebuild_from_type_v2 torch._tensor._rebuild_from_type "
                                 "torch.tensor._rebuild_from_type";

bool td_checkpoint_describe(const struct td_checkpoint *checkpoint, td_py value, struct td_array *array)
{
    const struct td_pickle *pickle = &checkpoint->pickle;
    struct td_py_value made = *td_py_at(pickle, value);
    for (int wrappers = 0; made.kind == TD_PY_CALL && wrappers < MOST_WRAPPERS; wrappers++) {
        struct call call = { .checkpoint = checkpoint, .pickle = pickle, .state = made.state, .array = array };
        struct td_py_word function = td_py_word(pickle, made.head);
        uint32_t cell = td_py_at(pickle, made.tail)->first;
        for (size_t i = 0; i < MOST_ARGUMENTS; i++)
            call.arguments[i] = td_py_next(pickle, &cell);
        for (size_t i = 0; i < TD_COUNT(builders); i++)
            if (td_word_in(function.text, builders[i].functions)) {
                builders[i].read(&call);
                return true;
            }
        if (td_word_in(function.text, FORWARDERS))
            made = (struct td_py_value){ .kind = TD_PY_CALL, .head = call.arguments[0], .tail = call.arguments[2] };
        else
            made = *td_py_at(pickle, td_word_in(function.text, WRAPPERS) ? call.arguments[0] : 0);
    }
    return false;
}
