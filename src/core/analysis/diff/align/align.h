/* Pairing by values and by order what names do not pair, across axis orders, reshapes and fused tensors. */
#pragma once

#include "core/analysis/diff/pairing.h"

/* Adds links, gives those by name the transform that they need, and notes the oddities in the diff. */
bool td_align(struct td_pairing *pairing, struct td_error *err);
