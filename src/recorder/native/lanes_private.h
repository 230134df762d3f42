/* Between lanes.c and lanes_avx2.c: one block of td_lanes_add(), for processors with AVX2 and FMA. */
#pragma once

#include "recorder/native/lanes.h"

/* Writes each lane's sum of `values` times `sign` to `signed_sums`, twice over. Meanwhile it fetches block `later`. */
void td_lanes_add_block_avx2(struct td_lanes *lanes, const float *values, const float *later, const float *sign,
                             float *signed_sums);
