/* Arrays that lie in protobuf messages, as ONNX and TensorFlow keep them. */
#pragma once

#include "core/readers/arrays/array.h"
#include "core/readers/protobuf/repeated_values.h"

static inline struct td_extent td_wire_extent(struct td_wire wire)
{
    return td_plain_extent(wire.at, wire.end - wire.at);
}

/* Says that the array's storage holds values of varying width. If it is `bit_packed`, each value is a byte of it. */
void td_array_set_repeated(struct td_array *array, enum td_repeated_values layout);
/* Marks an array of fixed-width elements unless they fill its storage. */
void td_array_require_exact_size(struct td_array *array);

/* A graph has many small constants, such as axes and epsilons, which would bury its weights in a list. This is false
 * for those: a few integers, or one float that it has read and found finite. */
bool td_constant_deserves_listing(struct td_array *array, struct td_bytes *file);
