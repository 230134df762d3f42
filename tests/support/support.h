/* What the unit tests share: cmocka, seeded random numbers and scratch folders. */
#pragma once

#include "core/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails the test with the error's message unless `ok`. */
#define assert_ok(ok, err) \
    do { \
        if (!(ok)) { \
            fail_msg("%s: %s", #ok, (err)->message); \
            abort(); /* never reached, which static analysis cannot see */ \
        } \
    } while (0)
#define assert_contains(text, piece) \
    do { \
        if (!strstr(text, piece)) \
            fail_msg("no \"%s\" in \"%s\"", piece, text); \
    } while (0)

uint64_t random_bits(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);
double random_unit(uint64_t *state);

/* Setup and teardown: the state is the path of a new, empty folder. */
int scratch_setup(void **state);
int scratch_teardown(void **state);
#define scratch_test(function) cmocka_unit_test_setup_teardown(function, scratch_setup, scratch_teardown)

/* Creates the folders on the way. `mode` is fopen's. */
void write_file(const char *folder, const char *name, const char *mode, const void *bytes, size_t length);
