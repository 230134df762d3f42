/* The recorder's inner loop: statistics, hash and sketch of float32 values in one pass.
 * Element i goes to lane i % TD_SKETCH_SIZE, so vectors of any width give the same bits. */
#pragma once

#include "core/tensor/kernels/kernels.h"

enum { TD_SKETCH_SIZE = 64, TD_SIGN_WINDOWS = 64 };

#define TD_EXPORT __attribute__((visibility("default")))

struct td_lanes {
    double sum[TD_SKETCH_SIZE], squares[TD_SKETCH_SIZE];
    float min[TD_SKETCH_SIZE], max[TD_SKETCH_SIZE];
    uint32_t zero[TD_SKETCH_SIZE], negative[TD_SKETCH_SIZE];
    uint32_t bits[TD_SKETCH_SIZE], weighted_bits[TD_SKETCH_SIZE]; /* Fletcher's two sums */
    float sketch[TD_SKETCH_SIZE];
    uint64_t blocks;
};

/* For fewer values than a block has, it resets only what td_lanes_sketch() needs. */
void td_lanes_reset(struct td_lanes *lanes, uint64_t values);
/* Adds `count` blocks of TD_BLOCK values. A value that is not finite spoils the sums and the sketch. */
void td_lanes_add(struct td_lanes *lanes, const float *values, size_t count);
/* Adds one block to the sketch alone. It may be short, with zeros up to a multiple of TD_SKETCH_SIZE. */
void td_lanes_sketch(struct td_lanes *lanes, const float *values, size_t count);
/* False if float32 arithmetic was not good enough for these values, or if one of them was not finite. */
bool td_lanes_tally(const struct td_lanes *lanes, struct td_tally *tally);
uint64_t td_lanes_hash(const struct td_lanes *lanes);

/* For making the same sketch on a GPU. Block b is multiplied by row windows[b] of `table`, which has TD_SIGN_WINDOWS
 * rows of TD_BLOCK signs, and the sum of its lane l goes to bucket (l - turns[b]) mod TD_SKETCH_SIZE. */
TD_EXPORT void td_sketch_plan(uint64_t blocks, int32_t *windows, int32_t *turns, float *table);
