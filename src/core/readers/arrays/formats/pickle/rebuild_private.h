/* What the files that implement rebuild.h share. */
#pragma once

#include "core/readers/arrays/formats/pickle/rebuild.h"

enum { TD_MOST_ARGUMENTS = 8 };

struct td_py_call {
    const struct td_checkpoint *checkpoint;
    const struct td_pickle *pickle;
    td_py arguments[TD_MOST_ARGUMENTS], state;
    struct td_rebuilt *rebuilt;
    struct td_array *array; /* that of `rebuilt` */
    int depth;              /* in wrappers and components */
};

typedef void td_py_builder(const struct td_py_call *call);

td_py_builder td_read_typed_view, td_read_untyped_view, td_read_storage, td_read_quantised, td_read_meta,
    td_read_subclass, td_read_nested, td_read_sparse;
td_py_builder td_read_numpy_state, td_read_numpy_buffer, td_read_jax_array, td_read_python_array;

/* td_rebuild() for a tensor among the call's arguments. */
bool td_rebuild_inner(const struct td_py_call *call, td_py value, struct td_rebuilt *rebuilt);
/* Marks the array as broken, and returns false. */
bool td_malformed(struct td_array *array, const char *part);
/* `name` is that of a dtype or of a class of storages, as `naming` says. */
bool td_set_torch_dtype(struct td_array *array, enum td_naming naming, const char *name);
