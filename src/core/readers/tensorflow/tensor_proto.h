/* TensorFlow's Tensor message, as both dump formats store it. */
#pragma once

#include "core/dump/dump.h"
#include "core/readers/protobuf/wire.h"

struct td_tensor_proto {
    int64_t dtype_code;
    const struct td_dtype *dtype; /* NULL if the code is unknown */
    struct td_shape shape;
    bool shape_known;
    struct td_wire content; /* the raw bytes; empty if there are none */
    struct td_wire values;  /* from the first to the last field of typed values; empty if there are none */
};

/* Finds the parts, and reads no values. A fault is recorded in the window. */
bool td_tensor_proto_parse(struct td_wire message, struct td_tensor_proto *proto);
/* Fills a zeroed record with a tensor over the window's bytes, or with why there is none. */
bool td_tensor_proto_load(const struct td_tensor_proto *proto, struct td_record *record);
/* Copies the start of a float64 vector, which is how summaries are stored. Returns how many values it copied. */
size_t td_tensor_proto_doubles(const struct td_tensor_proto *proto, double *out, size_t most);
/* Converts a count that a summary stores as a double. False if it is negative, NaN or too large. */
static inline bool td_count_from_double(double stored, uint64_t *count)
{
    bool valid = stored >= 0 && stored < 0x1p62;
    *count = valid ? (uint64_t)(int64_t)stored : 0;
    return valid;
}
