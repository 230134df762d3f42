/* What a checkpoint holds besides tensors: facts, optimizers, lists of floats, and files kept as bytes. */
#pragma once

#include "core/readers/arrays/file_contents.h"
#include "core/readers/arrays/formats/pickle/pickle.h"

/* Adds the value as a fact if it is a number or text. */
void td_add_pickled_fact(struct td_file_contents *contents, const struct td_pickle *pickle, td_py value,
                         const char *name);
/* Notes the settings and the parameters in the param_groups of the optimizer called `name`. Returns the steps taken. */
size_t td_add_optimizer(struct td_file_contents *contents, const struct td_pickle *pickle, td_py groups,
                        const char *name);
/* Describes a list of numbers with a float among them, of `shape` if that is given; or one float that is not finite.
 * False for anything else. `recipe` must outlive the array. */
bool td_describe_floats(const struct td_pickle *pickle, td_py value, const struct td_shape *shape,
                        struct td_array *array, struct td_buffer *recipe);
/* Describes a NumPy scalar that is NaN or may be. False for anything else: Python's own NaN is mostly a setting. */
bool td_describe_nan(const struct td_pickle *pickle, td_py value, struct td_array *array, struct td_buffer *recipe);
/* Whether the value is bytes that start as a file of tensors does, as those of a BytesIO may. */
bool td_py_holds_file(const struct td_pickle *pickle, td_py value, struct td_payload *payload);
