#include "core/expr/totals.h"

#include "core/tensor/kernels/kernels.h"

/* A zeroed one has seen nothing. */
struct total {
    union {
        uint64_t u;
        int64_t s;
        double r;
        double complex c;
    };
    uint64_t count, position; /* `position` is that of the extreme along the reduced axes */
};

/* `combine` updates `total` from `next`, when neither is empty. */
#define TOTALS(name, member, combine) \
    static inline void merge_##name(struct total *total, struct total next) \
    { \
        next.count += total->count; \
        if (!total->count) \
            *total = next; \
        else if (next.count != total->count) \
            (combine); \
        total->count = next.count; \
    } \
    static void merge_all_##name(void *totals, const void *later, size_t count) \
    { \
        for (size_t i = 0; i < count; i++) \
            merge_##name((struct total *)totals + i, ((const struct total *)later)[i]); \
    } \
    static void add_##name(void *first_total, const union expr_block *block, struct expr_run run) \
    { \
        struct total joint = { 0 }, *totals = first_total; \
        for (size_t i = 0; i < run.count; i++) { \
            struct total one = { .member = block->member[run.start + i], .count = 1, .position = run.position }; \
            if (run.skip_nan && expr_has_nan(one.member)) \
                continue; \
            if (run.apart) { \
                merge_##name(&totals[i], one); \
            } else { \
                one.position += i; \
                merge_##name(&joint, one); \
            } \
        } \
        merge_##name(totals, joint); \
    }
/* The first of equals wins, and so does the first NaN. */
#define EXTREME(name, member, holds) \
    TOTALS(name, member, (holds) ? 0 : (total->member = next.member, total->position = next.position))

/* clang-format off */
TOTALS(sum_u, u, total->u += next.u)
TOTALS(sum_r, r, total->r += next.r)
TOTALS(sum_c, c, total->c += next.c)
TOTALS(product_u, u, total->u *= next.u)
TOTALS(product_r, r, total->r *= next.r)
TOTALS(product_c, c, total->c = expr_complex_product(total->c, next.c))
EXTREME(min_u, u, total->u <= next.u)
EXTREME(min_s, s, total->s <= next.s)
EXTREME(min_r, r, total->r <= next.r || isnan(total->r))
EXTREME(max_u, u, total->u >= next.u)
EXTREME(max_s, s, total->s >= next.s)
EXTREME(max_r, r, total->r >= next.r || isnan(total->r))

#define OF(name) { sizeof(struct total), add_##name, merge_all_##name }
static const struct expr_totals_type general_types[][EXPR_DOMAINS] = {
    [FOLD_SUM]     = { OF(sum_u), OF(sum_u), OF(sum_r), OF(sum_c) },
    [FOLD_MEAN]    = { [EXPR_REAL] = OF(sum_r), OF(sum_c) },
    [FOLD_PRODUCT] = { OF(product_u), OF(product_u), OF(product_r), OF(product_c) },
    [FOLD_MIN]     = { OF(min_u), OF(min_s), OF(min_r) },
    [FOLD_MAX]     = { OF(max_u), OF(max_s), OF(max_r) },
    [FOLD_ARGMIN]  = { OF(min_u), OF(min_s), OF(min_r) },
    [FOLD_ARGMAX]  = { OF(max_u), OF(max_s), OF(max_r) },
};
/* clang-format on */

/* Most folds are sums of reals. Where no NaN is skipped, their totals are bare doubles, which the kernels add to. */
static bool is_bare_sum(const struct expr_folding *how, enum expr_domain domain)
{
    return domain == EXPR_REAL && !how->skip_nan && how->kind < FOLD_PRODUCT;
}

static void add_values(void *sums, const union expr_block *block, struct expr_run run)
{
    if (run.apart)
        td_kernels()->add_each(block->r + run.start, NULL, run.count, sums);
    else
        *(double *)sums += td_kernels()->sum(block->r + run.start, NULL, run.count);
}

static void add_squares(void *sums, const union expr_block *block, struct expr_run run)
{
    static const double zeros[EXPR_BLOCK];
    const double *centres = run.means ? run.means : zeros;
    if (run.apart)
        td_kernels()->add_each(block->r + run.start, centres, run.count, sums);
    else
        *(double *)sums += td_kernels()->sum(block->r + run.start, centres, run.count);
}

static void merge_sums(void *sums, const void *later, size_t count)
{
    td_kernels()->add_each(later, NULL, count, sums);
}

const struct expr_totals_type *expr_totals_for(const struct expr_folding *how, enum expr_domain domain)
{
    static const struct expr_totals_type of_values = { sizeof(double), add_values, merge_sums };
    static const struct expr_totals_type of_squares = { sizeof(double), add_squares, merge_sums };
    if (!is_bare_sum(how, domain))
        return &general_types[how->kind][domain];
    return how->kind == FOLD_SUM || how->kind == FOLD_MEAN ? &of_values : &of_squares;
}

static bool finish_total(enum expr_fold_kind kind, enum expr_domain domain, struct total total, union expr_block *block,
                         size_t i, struct td_error *err)
{
    double divisor = kind == FOLD_MEAN ? (double)total.count : 1;
    if (kind >= FOLD_ARGMIN) {
        block->u[i] = total.position;
        return total.count || td_fail(err, "all the values are NaN, so none is the extreme");
    }
    if (domain == EXPR_COMPLEX)
        block->c[i] = (total.count ? total.c : kind == FOLD_PRODUCT) / divisor;
    else if (domain == EXPR_REAL)
        block->r[i] = total.count ? total.r / divisor : kind == FOLD_SUM ? 0 : kind == FOLD_PRODUCT ? 1 : NAN;
    else
        block->u[i] = total.count ? total.u : kind == FOLD_PRODUCT;
    return true;
}

bool expr_finish_totals(const struct expr_folding *how, enum expr_domain domain, const void *totals, size_t count,
                        uint64_t length, union expr_block *block, struct td_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (is_bare_sum(how, domain))
            block->r[i] = ((const double *)totals)[i] / (how->kind == FOLD_MEAN ? (double)length : 1);
        else if (!finish_total(how->kind, domain, ((const struct total *)totals)[i], block, i, err))
            return false;
    return true;
}
