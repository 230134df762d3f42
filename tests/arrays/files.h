/* Writing small tensor files, and reading a whole dump back as text. */
#pragma once

#include "core/base/buffer.h"
#include "core/dump/dump.h"
#include "core/dump/timeline.h"
#include "support/support.h"

#define ARRAYS FIXTURES "/arrays"
#define BYTES(literal) literal, sizeof(literal) - 1

/* A line for each run that has a name, tensor, fact and problem. Paths are given from `folder` on.
 *   [run]    name dtype (shape) values # note    name refused: why    key = value    damage: file: cause
 * The text is valid until the next call. */
const char *describe_dump(struct td_dump *dump, const char *folder);
/* The same for a path, or "error: " and why it does not open. */
const char *describe(const char *folder, const char *name);
struct td_dump *open_in(const char *folder, const char *name, bool follow);

void write_text(const char *folder, const char *name, const char *text);
void write_npy(const char *folder, const char *name, const char *header, const void *values, size_t length);
void write_scalar_npy(const char *folder, const char *name, int8_t value);
void write_safetensors(const char *folder, const char *name, const char *header, const void *values, size_t length);
/* One int8 scalar for each letter of `names`, counting up from `value`. */
void write_scalars(const char *folder, const char *name, const char *names, int8_t value);

struct td_buffer read_whole(const char *folder, const char *name);
/* Where `piece` first occurs. It must. */
size_t position_in(const struct td_buffer *content, const void *piece, size_t length);
/* Every cut of the fixture must be reported, and no changed byte may crash the reader. */
void assert_survives_damage(const char *folder, const char *fixture);
