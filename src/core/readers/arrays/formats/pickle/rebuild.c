/* The table of the functions that rebuild tensors, and the wrappers around them. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/rebuild_private.h"

enum { MOST_WRAPPERS = 8 };

bool td_malformed(struct td_array *array, const char *part)
{
    return td_array_mark(array, TD_ARRAY_BROKEN, "its %s in the pickle is malformed", part);
}

bool td_rebuild_shape(const struct td_pickle *pickle, td_py shape, struct td_array *array)
{
    if (td_equal(td_py_maker(pickle, shape).text, "torch.Size"))
        shape = td_py_argument(pickle, shape, 0);
    if (td_py_at(pickle, shape)->kind != TD_PY_TUPLE)
        return td_malformed(array, "shape");
    array->has_shape = true;
    for (uint32_t cell = td_py_at(pickle, shape)->first; cell;) {
        uint64_t length;
        if (!td_py_count(pickle, td_py_next(pickle, &cell), &length))
            return td_malformed(array, "shape");
        if (!td_array_add_axis(array, length))
            return false;
    }
    return true;
}

bool td_set_torch_dtype(struct td_array *array, enum td_naming naming, const char *name)
{
    const struct td_dtype *dtype = td_dtype_find(naming, name);
    /* PyTorch's types of less than a byte have no settled layout. */
    if (!dtype || !td_is_numeric(dtype) || dtype->bits) {
        array->holds_no_floats = strcasestr(name, "int") || td_starts(name, "bits");
        return td_array_mark(array, TD_ARRAY_REFUSED, "its dtype %s is unknown", name);
    }
    array->dtype = dtype;
    return true;
}

bool td_rebuild_dtype(const struct td_pickle *pickle, td_py global, struct td_array *array)
{
    if (td_py_at(pickle, global)->kind != TD_PY_GLOBAL)
        return td_malformed(array, "dtype");
    return td_set_torch_dtype(array, TD_BY_NAME, td_py_word(pickle, td_py_at(pickle, global)->tail).text);
}

/* The first argument is the tensor. That of a parameter with attributes has those as its fourth. */
static void read_wrapped(const struct td_py_call *call)
{
    if (!td_rebuild_inner(call, call->arguments[0], call->rebuilt))
        td_malformed(call->array, "tensor");
    if (td_py_at(call->pickle, call->arguments[3])->kind >= TD_PY_TUPLE)
        call->rebuilt->attributes = call->arguments[3];
}

static void consume(const struct td_pickle *pickle, td_py value, int depth)
{
    struct td_py_value *part = td_py_at(pickle, value);
    if (part->marks & TD_PY_CONSUMED || depth > TD_MAX_NESTING)
        return;
    part->marks |= TD_PY_CONSUMED;
    if (part->kind >= TD_PY_CALL)
        consume(pickle, part->tail, depth + 1);
    consume(pickle, part->state, depth + 1);
    for (uint32_t cell = part->first; cell;)
        consume(pickle, td_py_next(pickle, &cell), depth + 1);
}

/* A DTensor is saved as the part that one rank holds. */
static bool read_distributed(const struct td_py_call *call, td_py state)
{
    const struct td_pickle *pickle = call->pickle;
    td_py slots = td_py_at(pickle, state)->kind == TD_PY_TUPLE ? td_py_item(pickle, state, 1) : state;
    if (!td_rebuild_inner(call, td_py_get(pickle, slots, "_local_tensor"), call->rebuilt))
        return false;
    consume(pickle, td_py_get(pickle, slots, "_spec"), 0); /* its mesh holds a tensor of ranks */
    struct td_array whole = { 0 };
    struct td_buffer shape = { 0 };
    td_rebuild_shape(pickle, td_py_item(pickle, call->arguments[2], 2), &whole);
    td_shape_print(&shape, whole.shape.dims, whole.shape.rank);
    td_array_mark(call->array, TD_ARRAY_READABLE, "this is one rank's part of a DTensor of shape %s", shape.data);
    td_buffer_free(&shape);
    return true;
}

static bool read_call(struct td_py_call call, td_py function, td_py arguments);

/* The arguments are a function, a class, the function's arguments, and the attributes. */
static void read_forwarded(const struct td_py_call *call)
{
    if (read_distributed(call, call->arguments[3]))
        return;
    call->rebuilt->attributes = call->arguments[3];
    if (read_call(*call, call->arguments[0], call->arguments[2]))
        return;
    call->rebuilt->is_wrapper = true;
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is of the class %s; save a plain tensor",
                  td_py_word(call->pickle, call->arguments[1]).text);
}

/* Functions go by their top package and their own name, since the modules between change with the version. */
static const struct {
    const char *package, *functions;
    td_py_builder *read;
} builders[] = {
    { "torch.", "_rebuild_tensor_v2 _rebuild_tensor", td_read_typed_view },
    { "torch.", "_rebuild_tensor_v3", td_read_untyped_view },
    { "torch.", "_rebuild_parameter _rebuild_parameter_with_state", read_wrapped },
    { "torch.", "_rebuild_device_tensor_from_cpu_tensor _rebuild_device_tensor_from_numpy", read_wrapped },
    { "torch.", "_rebuild_from_type_v2 _rebuild_from_type", read_forwarded },
    { "torch.", "_rebuild_qtensor", td_read_quantised },
    { "torch.", "_rebuild_meta_tensor_no_storage", td_read_meta },
    { "torch.", "_rebuild_wrapper_subclass", td_read_subclass },
    { "torch.", "_rebuild_sparse_tensor _rebuild_sparse_csr_tensor", td_read_sparse },
    { "torch.", "_rebuild_nested_tensor", td_read_nested },
    { "numpy.", "_reconstruct _mareconstruct", td_read_numpy_state },
    { "numpy.", "_frombuffer", td_read_numpy_buffer },
    { "array", "_array_reconstructor", td_read_python_array },
    { "jax.", "_reconstruct_array", td_read_jax_array },
};

static bool read_call(struct td_py_call call, td_py function, td_py arguments)
{
    const struct td_py_value *global = td_py_at(call.pickle, function);
    if (global->kind != TD_PY_GLOBAL || ++call.depth > MOST_WRAPPERS)
        return false;
    struct td_py_word module = td_py_word(call.pickle, global->head), name = td_py_word(call.pickle, global->tail);
    uint32_t cell = td_py_at(call.pickle, arguments)->first;
    for (size_t i = 0; i < TD_MOST_ARGUMENTS; i++)
        call.arguments[i] = td_py_next(call.pickle, &cell);
    for (size_t i = 0; i < TD_COUNT(builders); i++)
        if (td_starts(module.text, builders[i].package) && td_word_in(name.text, builders[i].functions)) {
            builders[i].read(&call);
            return true;
        }
    return false;
}

bool td_rebuild_inner(const struct td_py_call *outer, td_py value, struct td_rebuilt *rebuilt)
{
    const struct td_pickle *pickle = outer->pickle;
    struct td_py_value *made = td_py_at(pickle, value);
    struct td_py_call call = {
        outer->checkpoint, pickle, { value }, made->state, rebuilt, &rebuilt->array, outer->depth
    };
    /* Before PyTorch 1.6 the source of a module's class was persistent too. */
    bool found = made->kind == TD_PY_PERSISTENT
                     ? !td_equal(td_py_word(pickle, td_py_item(pickle, made->head, 0)).text, "module")
                     : td_equal(td_py_maker(pickle, value).text, "torch.storage._load_from_bytes");
    if (found)
        td_read_storage(&call);
    else
        found = made->kind == TD_PY_CALL && read_call(call, made->head, made->tail);
    made->marks |= found ? TD_PY_CONSUMED : 0;
    return found;
}

bool td_rebuild(const struct td_checkpoint *checkpoint, td_py value, struct td_rebuilt *rebuilt)
{
    return td_rebuild_inner(&(struct td_py_call){ checkpoint, &checkpoint->pickle }, value, rebuilt);
}
