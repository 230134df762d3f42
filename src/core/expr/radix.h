/* A sort that needs no second array, has no bad inputs, and can be cancelled. */
#pragma once

#include "core/base/error.h"

/* Sorts `count` records of `width` words each, which is 1 or 2, by their first word and then their second. */
bool expr_radix_sort(uint64_t *records, size_t count, size_t width, struct td_error *err);
