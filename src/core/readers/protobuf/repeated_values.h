/* A source for values of varying width, which can only be found by walking from a known place. */
#pragma once

#include "core/readers/protobuf/wire.h"
#include "core/tensor/tensor.h"

enum td_repeated_values {
    TD_VARINTS,                  /* integers, and the bits of 16-bit floats */
    TD_STRING_FIELDS,            /* one protobuf field for each string */
    TD_LENGTHS_THEN_STRINGS,     /* every length as a varint, then all the bytes */
    TD_LENGTHS_CHECKSUM_STRINGS, /* the same, with four bytes between the two */
};

/* Walks the range once, to check that it holds `count` values. NULL on a fault, which the window records. */
struct td_source *td_source_repeated_values(struct td_wire range, enum td_repeated_values layout,
                                            const struct td_dtype *dtype, uint64_t count);
