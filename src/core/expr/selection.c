/* Radix selection. Each pass counts, among the keys that start as a wanted one does, the values of their next digit. */
#include "core/expr/selection.h"

#include "core/base/bisect.h"
#include "core/expr/sort_keys.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

enum { COUNTER_BITS = 16, COUNTERS = 1 << COUNTER_BITS, RANKS_AT_ONCE = 256, SIGN_AND_EXPONENT_BITS = 12 };

struct digit_pass {
    const struct td_dtype *dtype;
    int known_bits, digit_bits;
    uint64_t prefixes[RANKS_AT_ONCE]; /* distinct and rising; each has 2^digit_bits counters */
    size_t prefix_count;
    bool wanted[COUNTERS]; /* by first digit, which rules most keys out at once */
};

static bool count_digits(struct td_chunk *chunk, struct td_error *err)
{
    const struct digit_pass *pass = chunk->context;
    uint64_t *counters = chunk->result;
    int known = pass->known_bits, digit_bits = pass->digit_bits;
    union expr_block block;
    for (size_t done = 0; done < chunk->count; done += EXPR_BLOCK) {
        size_t count = TD_MIN(EXPR_BLOCK, chunk->count - done), kept = 0;
        td_widen(pass->dtype, (const char *)chunk->elements + done * pass->dtype->size, count, block.r);
        for (size_t i = 0; !known && i < count; i++)
            counters[expr_key_of(block.u[i], EXPR_REAL) >> (64 - COUNTER_BITS)]++;
        for (size_t i = 0; known && i < count; i++) {
            uint64_t key = block.u[kept] = expr_key_of(block.u[i], EXPR_REAL);
            kept += pass->wanted[key >> (64 - COUNTER_BITS)];
        }
        for (size_t i = 0; known && i < kept; i++) {
            uint64_t prefix = block.u[i] >> (64 - known);
            size_t at = TD_BISECT(k, 0, pass->prefix_count - 1, pass->prefixes[k] < prefix);
            counters[at << digit_bits | block.u[i] << known >> (64 - digit_bits)] += pass->prefixes[at] == prefix;
        }
    }
    return true;
}

static void add_counters(void *total, const void *part)
{
    for (size_t i = 0; i < COUNTERS; i++)
        ((uint64_t *)total)[i] += ((const uint64_t *)part)[i];
}

static bool run_pass(const struct td_tensor *tensor, struct digit_pass *pass, uint64_t *counters, struct td_error *err)
{
    memset(counters, 0, COUNTERS * sizeof *counters);
    pass->dtype = tensor->dtype;
    struct td_chunk_pass chunks = { .tensor = tensor, .visit = count_digits, .context = pass, .merge = add_counters };
    chunks.result_size = COUNTERS * sizeof *counters;
    chunks.total = counters;
    return td_for_each_chunk(&chunks, err);
}

bool expr_selection_begin(struct expr_selection *selection, const struct td_tensor *tensor, struct td_error *err)
{
    *selection = (struct expr_selection){ td_tensor_in_any_order(tensor), 0, td_calloc(COUNTERS, sizeof(uint64_t)) };
    bool ok = run_pass(selection->tensor, &(struct digit_pass){ 0 }, selection->leading, err);
    selection->count = tensor->count - selection->leading[COUNTERS - 1];
    return ok;
}

void expr_selection_end(struct expr_selection *selection)
{
    td_tensor_unref(selection->tensor);
    free(selection->leading);
}

struct target {
    uint64_t prefix, rank; /* the start of its key, and its rank among the keys that start so */
};

static void take_digit(struct target *target, const uint64_t *counters, int digit_bits)
{
    uint64_t digit = 0;
    for (; digit + 1 < 1U << digit_bits && target->rank >= counters[digit]; digit++)
        target->rank -= counters[digit];
    target->prefix = target->prefix << digit_bits | digit;
}

static size_t place_of(const struct digit_pass *pass, uint64_t prefix)
{
    return TD_BISECT(i, 0, pass->prefix_count, pass->prefixes[i] < prefix);
}

static void note_prefix(struct digit_pass *pass, uint64_t prefix)
{
    size_t at = place_of(pass, prefix);
    if (at < pass->prefix_count && pass->prefixes[at] == prefix)
        return;
    memmove(pass->prefixes + at + 1, pass->prefixes + at, (pass->prefix_count++ - at) * sizeof prefix);
    pass->prefixes[at] = prefix;
}

/* How many bits of a key can differ between the values of a dtype. */
static int significant_bits(const struct td_dtype *dtype)
{
    int mantissa_bits = dtype->kind == TD_FLOAT ? dtype->mantissa_bits : 8 * dtype->size;
    return TD_MIN(SIGN_AND_EXPONENT_BITS + mantissa_bits, 64);
}

static bool select_some(const struct expr_selection *selection, const uint64_t *ranks, size_t count, double *values,
                        struct td_error *err)
{
    struct target targets[RANKS_AT_ONCE];
    struct digit_pass pass = { .known_bits = COUNTER_BITS };
    for (size_t i = 0; i < count; i++) {
        targets[i] = (struct target){ 0, ranks[i] };
        take_digit(&targets[i], selection->leading, COUNTER_BITS);
        pass.wanted[targets[i].prefix] = true;
    }
    uint64_t *counters = td_calloc(COUNTERS, sizeof *counters);
    bool ok = true;
    for (; ok && pass.known_bits < significant_bits(selection->tensor->dtype); pass.known_bits += pass.digit_bits) {
        pass.prefix_count = 0;
        for (size_t i = 0; i < count; i++)
            note_prefix(&pass, targets[i].prefix);
        pass.digit_bits = TD_MIN(COUNTER_BITS, 64 - pass.known_bits);
        while (pass.prefix_count << pass.digit_bits > COUNTERS)
            pass.digit_bits--;
        ok = run_pass(selection->tensor, &pass, counters, err);
        for (size_t i = 0; i < count; i++)
            take_digit(&targets[i], counters + (place_of(&pass, targets[i].prefix) << pass.digit_bits),
                       pass.digit_bits);
    }
    free(counters);
    int unused = 64 - pass.known_bits; /* these bits of the value are zeros, whatever they are in its key */
    for (size_t i = 0; i < count; i++)
        values[i] = td_double_from_bits(expr_bits_of(targets[i].prefix << unused, EXPR_REAL) >> unused << unused);
    return ok;
}

bool expr_select(const struct expr_selection *selection, const uint64_t *ranks, size_t count, double *values,
                 struct td_error *err)
{
    for (size_t done = 0; done < count; done += RANKS_AT_ONCE)
        if (!select_some(selection, ranks + done, TD_MIN(RANKS_AT_ONCE, count - done), values + done, err))
            return false;
    return true;
}
