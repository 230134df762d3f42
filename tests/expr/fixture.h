/* Tensors for expressions to name, and checks of what an expression gives. */
#pragma once

#include "core/expr/expr.h"
#include "support/support.h"

enum { MIB = 1 << 20 };

/* `ramp 2 3` is float32, of shape (2, 3), and holds 0, 1, 2 and so on, modulo 1000, without taking memory.
 * `stream 2 3` is the same from a sequential source, `broken 2 3` cannot be read, and `words` has three strings. */
struct td_tensor *evaluate_within(const char *expression, uint64_t memory_limit, struct td_error *err);
/* How many elements have been read from those tensors since the last call. */
uint64_t elements_read(void);

/* `expected` is like "float32 (2,) 1.5 nan". */
void assert_gives_within(const char *expression, uint64_t memory_limit, const char *expected);
void assert_gives(const char *expression, const char *expected);
void assert_refused(const char *expression, const char *piece_of_message);
/* `middle` between `times` copies of each of the others. The caller frees it. */
char *nest(const char *before, const char *middle, const char *after, int times);
