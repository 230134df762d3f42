/* Single values as text. */
#pragma once

#include "format/decimal.h"
#include "format/line.h"

/* Returned by value, so that it can stand in an argument list: td_figure(x).text */
struct td_word {
    char text[72];
    size_t length;
};

/* An element on its own: the shortest decimal that reads back, or six digits where NumPy prints those. */
struct td_word td_number(const struct td_dtype *dtype, struct td_value value);
/* The same from an element as it is stored, and into the caller's word, for loops over millions. */
void td_number_into(const struct td_dtype *dtype, const void *element, struct td_word *word);
/* The same, with every digit that a narrow float has. */
struct td_word td_number_exact(const struct td_dtype *dtype, struct td_value value);
/* The most that td_number() can take for this dtype. */
size_t td_number_width(const struct td_dtype *dtype);
/* The shortest decimal of a double. */
struct td_word td_double(double value);
/* Like "%.*g", but with no exponent on whole numbers below a million. */
struct td_word td_rounded(double value, int digits);
/* A statistic in a table: four digits. */
struct td_word td_figure(double value);
/* tfdbg's way with sizes: 512, 1.50k, 8.00M. */
struct td_word td_size(uint64_t bytes);

/* The parts of the above, for laying digits out in other ways. `decimals` of -1 asks for as many as there are. */
void td_word_put(struct td_word *word, const char *text);
void td_word_positional(struct td_word *word, const struct td_decimal *decimal, bool point);
void td_word_scientific(struct td_word *word, const struct td_decimal *decimal, int decimals, int exponent_digits);

/* TD_NAN, TD_INF or TD_PLAIN. */
unsigned td_value_style(struct td_value value);
/* Replaces the text of `out` by that of one element of any dtype. Strings are cut after `limit` bytes. */
bool td_element_text(const struct td_tensor *tensor, uint64_t flat, size_t limit, struct td_buffer *out,
                     struct td_error *err);
/* Appends "[1, 0]". */
void td_index_text(const struct td_shape *shape, uint64_t flat, struct td_buffer *out);
/* Appends "[1, 0] = 0.25", and if `bits` how that is stored. */
bool td_element_report(const struct td_tensor *tensor, uint64_t flat, bool bits, struct td_line *line,
                       struct td_error *err);
