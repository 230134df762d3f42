/* PyTorch's tensors in a pickle: views of storages. */
#include "core/readers/arrays/formats/pickle/legacy_layout.h"
#include "core/readers/arrays/formats/pickle/rebuild_private.h"

static bool read_strides(const struct td_py_call *call, td_py strides)
{
    uint32_t cell = td_py_at(call->pickle, strides)->first;
    call->array->has_strides = true;
    for (size_t axis = 0; axis < call->array->shape.rank; axis++)
        if (!td_py_count(call->pickle, td_py_next(call->pickle, &cell), &call->array->strides[axis]))
            return td_malformed(call->array, "list of strides");
    return !cell || td_malformed(call->array, "list of strides");
}

static bool find_member(const struct td_checkpoint *checkpoint, const struct td_storage_id *id, struct td_array *array)
{
    const struct td_zip_member *member = td_map_get(&checkpoint->storages, id->key.text);
    if (!*id->key.text)
        return td_malformed(array, "storage");
    if (member)
        return td_zip_store(member, array);
    if (checkpoint->is_cut)
        return td_array_mark(array, TD_ARRAY_CUT, "cut short: the file ends before its values");
    return td_array_mark(array, TD_ARRAY_BROKEN, "its storage data/%s is not in the archive", id->key.text);
}

/* In a plain pickle a storage is a call whose argument is a whole file in the old format. */
static bool find_embedded(const struct td_py_call *call, td_py data, struct td_storage_id *id)
{
    struct td_array *array = call->array, found = { 0 };
    struct td_error err;
    array->storage = call->checkpoint->pickle_extent;
    if (!td_py_payload(call->pickle, data, &array->payload))
        return td_malformed(array, "storage");
    td_py_at(call->pickle, data)->marks |= TD_PY_CONSUMED;
    struct td_checkpoint inner = { .file = td_array_bytes(array, call->checkpoint->file, &err) };
    struct td_zip storages = { 0 };
    if (inner.file && td_legacy_read(&inner, &storages, NULL, &err)) {
        *id = td_storage_id(&inner.pickle, inner.pickle.root);
        if (!find_member(&inner, id, &found))
            td_malformed(array, "storage");
        array->start = found.storage.offset;
    } else {
        td_array_mark_error(array, call->checkpoint->file->path, &err);
    }
    td_zip_free(&storages);
    td_checkpoint_free(&inner);
    td_bytes_unref(inner.file);
    return array->state == TD_ARRAY_READABLE;
}

/* The storage is always the first argument. `dtype` is None where the class of the storage tells it. */
static bool find_storage(const struct td_py_call *call, td_py dtype, uint64_t offset, struct td_storage_id *id)
{
    const struct td_pickle *pickle = call->pickle;
    struct td_array *array = call->array;
    td_py storage = call->arguments[0];
    *id = td_storage_id(pickle, storage);
    bool found = td_py_at(pickle, storage)->kind == TD_PY_CALL
                     ? find_embedded(call, td_py_argument(pickle, storage, 0), id)
                     : find_member(call->checkpoint, id, array);
    if (!found || !(dtype ? td_rebuild_dtype(pickle, dtype, array)
                          : td_set_torch_dtype(array, TD_BY_TORCH_STORAGE, id->class.text)))
        return false;
    array->big_endian = call->checkpoint->big_endian;
    unsigned __int128 start = array->start + ((unsigned __int128)offset + id->first) * array->dtype->size;
    array->start = start;
    return start <= UINT64_MAX || td_malformed(array, "offset");
}

static bool has_flag(const struct td_py_call *call, td_py metadata, const char *name)
{
    const struct td_py_value *flag = td_py_at(call->pickle, td_py_get(call->pickle, metadata, name));
    return flag->kind == TD_PY_BOOL && flag->integer;
}

/* The first arguments are always the storage, the offset in it, the shape and the strides. */
static void read_view(const struct td_py_call *call, td_py dtype, td_py metadata)
{
    struct td_storage_id id;
    uint64_t offset;
    td_py_at(call->pickle, call->arguments[0])->marks |= TD_PY_CONSUMED;
    if (td_rebuild_shape(call->pickle, call->arguments[2], call->array) && read_strides(call, call->arguments[3]) &&
        (td_py_count(call->pickle, call->arguments[1], &offset) || td_malformed(call->array, "offset")))
        find_storage(call, dtype, offset, &id);
    call->array->conjugated = has_flag(call, metadata, "conj");
    call->array->negated = has_flag(call, metadata, "neg");
}

void td_read_typed_view(const struct td_py_call *call)
{
    read_view(call, 0, call->arguments[6]);
}

void td_read_untyped_view(const struct td_py_call *call)
{
    read_view(call, call->arguments[6], call->arguments[7]);
}

void td_read_storage(const struct td_py_call *call)
{
    struct td_storage_id id;
    if (!find_storage(call, 0, 0, &id))
        return;
    call->array->has_shape = true;
    td_array_add_axis(call->array, id.length);
}

/* The fifth argument is the scheme, the scale and the zero point. With one of each for a channel they are tensors. */
void td_read_quantised(const struct td_py_call *call)
{
    read_view(call, 0, 0);
    td_array_mark(call->array, TD_ARRAY_READABLE, "these are the stored integers, without scale and zero point");
    call->rebuilt->components[0] = (struct td_component){ "scales", td_py_item(call->pickle, call->arguments[4], 1) };
    call->rebuilt->components[1] =
        (struct td_component){ "zero_points", td_py_item(call->pickle, call->arguments[4], 2) };
}

void td_read_meta(const struct td_py_call *call)
{
    td_array_mark(call->array, TD_ARRAY_NO_VALUES, "it was saved from the meta device");
    if (td_py_at(call->pickle, call->arguments[0])->kind == TD_PY_GLOBAL)
        call->array->dtype =
            td_dtype_find(TD_BY_NAME, td_py_word(call->pickle, td_py_at(call->pickle, call->arguments[0])->tail).text);
    td_rebuild_shape(call->pickle, call->arguments[1], call->array);
}

/* Its values are tensors among its attributes. */
void td_read_subclass(const struct td_py_call *call)
{
    call->rebuilt->is_wrapper = true;
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is of the class %s; save a plain tensor",
                  td_py_word(call->pickle, call->arguments[0]).text);
    td_rebuild_dtype(call->pickle, call->arguments[1], call->array);
    td_rebuild_shape(call->pickle, call->arguments[2], call->array);
}

/* The arguments are the values, and tensors of the members' sizes, strides and offsets. */
void td_read_nested(const struct td_py_call *call)
{
    if (!td_rebuild_inner(call, call->arguments[0], call->rebuilt))
        td_malformed(call->array, "tensor");
    td_array_mark(call->array, TD_ARRAY_READABLE, "these are the values of a nested tensor, end to end");
    call->rebuilt->components[0] = (struct td_component){ "sizes", call->arguments[1] };
    call->rebuilt->components[1] = (struct td_component){ "strides", call->arguments[2] };
    call->rebuilt->components[2] = (struct td_component){ "offsets", call->arguments[3] };
}
