/* Values as unsigned integers that compare the way the values do. NaN comes last. */
#pragma once

#include "core/base/byte_order.h"
#include "core/expr/block.h"

#define EXPR_SIGN_BIT (1ULL << 63)

static inline uint64_t expr_key_of(uint64_t bits, enum expr_domain domain)
{
    if (domain != EXPR_REAL)
        return domain == EXPR_SIGNED ? bits ^ EXPR_SIGN_BIT : bits;
    return isnan(td_double_from_bits(bits)) ? UINT64_MAX : bits ^ ((uint64_t)((int64_t)bits >> 63) | EXPR_SIGN_BIT);
}

static inline uint64_t expr_bits_of(uint64_t key, enum expr_domain domain)
{
    return domain == EXPR_UNSIGNED ? key : domain == EXPR_SIGNED || key & EXPR_SIGN_BIT ? key ^ EXPR_SIGN_BIT : ~key;
}
