/* PyTorch's sparse tensors in a pickle. A small one is shown dense, and a large one as its indices and values. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/rebuild_private.h"
#include "core/readers/arrays/formats/pickle/sparse.h"

static const struct {
    const char *name;
    struct td_sparse_layout layout;
    const char *components[3];
} layouts[] = {
    { "torch.sparse_coo", { 0 }, { "indices", "values" } },
    { "torch.sparse_csr", { .compressed = true }, { "crow_indices", "col_indices", "values" } },
    { "torch.sparse_csc", { .compressed = true, .by_column = true }, { "ccol_indices", "row_indices", "values" } },
    { "torch.sparse_bsr", { .compressed = true, .blocked = true }, { "crow_indices", "col_indices", "values" } },
    { "torch.sparse_bsc", { true, true, true }, { "ccol_indices", "row_indices", "values" } },
};

static bool describe_dense(const struct td_py_call *call, struct td_sparse_layout layout, size_t count)
{
    struct td_rebuilt *rebuilt = call->rebuilt, *parts = td_calloc(count, sizeof *parts);
    struct td_array *arrays[TD_COUNT(rebuilt->components)];
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        arrays[i] = &parts[i].array;
        ok = td_rebuild_inner(call, rebuilt->components[i].value, &parts[i]) && !arrays[i]->open;
        td_buffer_free(&parts[i].recipe);
    }
    ok = ok && td_sparse_describe(call->array, layout, arrays, call->checkpoint->file, &rebuilt->recipe);
    free(parts);
    return ok;
}

/* The arguments are the layout, and a tuple of the components and the shape. */
void td_read_sparse(const struct td_py_call *call)
{
    const struct td_pickle *pickle = call->pickle;
    struct td_rebuilt *rebuilt = call->rebuilt;
    struct td_py_word name = td_py_word(pickle, td_py_argument(pickle, call->arguments[0], 0));
    for (size_t i = 0; i < TD_COUNT(layouts); i++) {
        size_t count = layouts[i].layout.compressed ? 3 : 2;
        if (!td_equal(name.text, layouts[i].name))
            continue;
        for (size_t k = 0; k < count; k++)
            rebuilt->components[k] =
                (struct td_component){ layouts[i].components[k], td_py_item(pickle, call->arguments[1], k) };
        if (td_rebuild_shape(pickle, td_py_item(pickle, call->arguments[1], count), call->array) &&
            describe_dense(call, layouts[i].layout, count)) {
            memset(rebuilt->components, 0, sizeof rebuilt->components);
            td_array_mark(call->array, TD_ARRAY_READABLE, "it is stored as %s, and the rest is zero", name.text);
            return;
        }
    }
    rebuilt->is_wrapper = true;
    td_array_mark(call->array, TD_ARRAY_REFUSED, "it is a sparse tensor; save its to_dense() or its values()");
}
