/* What the calls that would rebuild a tensor or a NumPy array say about it. None of them is made. */
#pragma once

#include "core/readers/arrays/formats/pickle/checkpoint.h"

/* The bits of a value's `marks`. */
enum td_py_mark {
    TD_PY_CONSUMED = 1, /* it is a part of a tensor that was described */
    TD_PY_VISITED = 2,
    TD_PY_ON_PATH = 4, /* meeting it again is a cycle */
    TD_PY_IS_TENSOR = 8,
    TD_PY_HAS_TENSORS = 16,
};

struct td_rebuilt {
    struct td_array array; /* sound or not */
    bool is_wrapper;       /* the array is listed only if no tensor is found in what follows */
    struct td_component {
        const char *name;
        td_py value;
    } components[3];         /* the tensors that it is made of, or that go with it */
    td_py attributes;        /* its state as a Python object */
    td_py objects;           /* the list of an array of objects */
    struct td_buffer recipe; /* the caller frees it */
};

/* Whether the value is a tensor, a storage or a NumPy array. If so it is described in a zeroed `rebuilt`. */
bool td_rebuild(const struct td_checkpoint *checkpoint, td_py value, struct td_rebuilt *rebuilt);
/* Whether the value is a NumPy scalar. If so it is described, sound or not, in a zeroed `array`, as loose_numbers.h
 * has it. The caller frees `element`. */
bool td_describe_scalar(const struct td_pickle *pickle, td_py value, struct td_array *array, struct td_buffer *element);
/* The one element of a NumPy scalar; NULL for anything else. */
struct td_tensor *td_rebuild_scalar(const struct td_pickle *pickle, td_py value);
/* Sets the array's dtype from a global such as torch.float32, or marks the array. */
bool td_rebuild_dtype(const struct td_pickle *pickle, td_py global, struct td_array *array);
/* Sets its shape from a tuple or a torch.Size, or marks it. */
bool td_rebuild_shape(const struct td_pickle *pickle, td_py shape, struct td_array *array);
