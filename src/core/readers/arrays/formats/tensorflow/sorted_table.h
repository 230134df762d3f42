/* LevelDB's table of sorted keys and values, which is the index of a TensorFlow checkpoint. */
#pragma once

#include "core/base/buffer.h"
#include "core/readers/protobuf/wire.h"

/* False stops the walk; the fault must then be recorded in the value's window. */
typedef bool td_table_visit(void *context, const struct td_buffer *key, struct td_wire value);

/* Whether the file ends as a table does. */
bool td_is_sorted_table(struct td_bytes *file);
/* Visits each entry in order, and verifies the checksum of each block. */
bool td_sorted_table_walk(struct td_bytes *file, td_table_visit *visit, void *context, struct td_error *err);
