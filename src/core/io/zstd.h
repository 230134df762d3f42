/* Zstandard streams, read in bounded memory. */
#pragma once

#include "core/base/buffer.h"
#include "core/io/bytes.h"

/* The `size` bytes that the stream in `packed` at [offset, offset + packed_size) holds. A stream can only be decoded
 * from its start, so a step back past the last few blocks costs a pass up to that place. */
struct td_bytes *td_bytes_unzstd(struct td_bytes *packed, uint64_t offset, uint64_t packed_size, uint64_t size);
/* Appends all that a stream holds. Refuses more than TD_MAX_HEADER. The error names no file. */
bool td_unzstd(const void *packed, size_t packed_size, struct td_buffer *out, struct td_error *err);
