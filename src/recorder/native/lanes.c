/* The plain loop, which the compiler vectorises, and the choice of a loop for the processor. */
#include "recorder/native/lanes.h"

#include "recorder/native/lanes_private.h"

#include <math.h>

enum { ROWS = TD_BLOCK / TD_SKETCH_SIZE, COLUMNS = 16, WINDOW_STEP = 16, CACHE_LINE = 64, BLOCKS_AHEAD = 2 };

/* Each block takes its signs from a window of this table. Stored sketches depend on it, and on scramble(). */
static _Alignas(CACHE_LINE) float signs[TD_BLOCK + TD_SIGN_WINDOWS * WINDOW_STEP];

/* SplitMix64's step and finaliser. */
static inline uint64_t scramble(uint64_t x)
{
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

__attribute__((constructor)) static void draw_signs(void)
{
    for (size_t i = 0; i < TD_COUNT(signs); i++)
        signs[i] = scramble(i) & 1 ? -1.0F : 1.0F;
}

struct block_draw {
    int32_t window, turn;
};

/* The first block is not turned, so that a short tensor fills the first buckets. */
static inline struct block_draw draw_for(uint64_t block)
{
    uint64_t bits = block ? scramble(block) : 0;
    return (struct block_draw){ (int32_t)(bits % TD_SIGN_WINDOWS), (int32_t)((bits >> 32) % TD_SKETCH_SIZE) };
}

void td_lanes_reset(struct td_lanes *lanes, uint64_t values)
{
    if (values < TD_BLOCK) {
        memset(lanes->sketch, 0, sizeof lanes->sketch);
        lanes->blocks = 0;
        return;
    }
    memset(lanes, 0, sizeof *lanes);
    for (int lane = 0; lane < TD_SKETCH_SIZE; lane++) {
        lanes->min[lane] = INFINITY;
        lanes->max[lane] = -INFINITY;
    }
}

/* Turning each block's sums keeps a fault in one channel from landing in one bucket. */
static inline __attribute__((always_inline)) void end_block(struct td_lanes *lanes, const float *turned)
{
    for (int bucket = 0; bucket < TD_SKETCH_SIZE; bucket++)
        lanes->sketch[bucket] += turned[bucket];
    lanes->blocks++;
}

/* Goes down the columns, so that a lane's sums stay in registers. */
static inline __attribute__((always_inline)) void add_columns(struct td_lanes *restrict lanes, int first,
                                                              const float *restrict values, const float *restrict sign,
                                                              float *restrict signed_sums)
{
#pragma GCC unroll 1
    for (int lane = first; lane < first + COLUMNS; lane++) {
        float sum = 0, squares = 0, signed_sum = 0, min = lanes->min[lane], max = lanes->max[lane];
        uint32_t zero = 0, negative = 0, bits = lanes->bits[lane], weighted_bits = lanes->weighted_bits[lane];
#pragma GCC unroll 16
        for (int row = 0; row < ROWS; row++) {
            union {
                float value;
                uint32_t bits;
            } x = { values[row * TD_SKETCH_SIZE + lane] }, with_sign = { sign[row * TD_SKETCH_SIZE + lane] };
            with_sign.bits = x.bits ^ (with_sign.bits & 1U << 31); /* a product that is subnormal would be flushed */
            sum += x.value;
            squares += x.value * x.value;
            signed_sum += with_sign.value;
            min = min < x.value ? min : x.value;
            max = max > x.value ? max : x.value;
            zero += x.value == 0;
            negative += x.value < 0;
            bits += x.bits;
            weighted_bits += bits;
        }
        lanes->sum[lane] += sum;
        lanes->squares[lane] += squares;
        lanes->min[lane] = min;
        lanes->max[lane] = max;
        lanes->zero[lane] += zero;
        lanes->negative[lane] += negative;
        lanes->bits[lane] = bits;
        lanes->weighted_bits[lane] = weighted_bits;
        signed_sums[lane] = signed_sums[TD_SKETCH_SIZE + lane] = signed_sum;
    }
}

/* It fetches a later block bit by bit. Asked for in one burst, that would stall the arithmetic. */
static inline __attribute__((always_inline)) void add_block(struct td_lanes *lanes, const float *values,
                                                            size_t blocks_left)
{
    enum { INTO_SECOND_LEVEL = 2 };
    struct block_draw draw = draw_for(lanes->blocks);
    float signed_sums[2 * TD_SKETCH_SIZE];
    for (int first = 0; first < TD_SKETCH_SIZE; first += COLUMNS) {
        if (blocks_left > BLOCKS_AHEAD)
            for (size_t at = 0; at < COLUMNS * ROWS; at += CACHE_LINE / sizeof *values)
                __builtin_prefetch(values + BLOCKS_AHEAD * TD_BLOCK + first * ROWS + at, 0, INTO_SECOND_LEVEL);
        add_columns(lanes, first, values, signs + draw.window * WINDOW_STEP, signed_sums);
    }
    end_block(lanes, signed_sums + draw.turn);
}

void td_lanes_sketch(struct td_lanes *lanes, const float *values, size_t count)
{
    struct block_draw draw = draw_for(lanes->blocks);
    const float *sign = signs + draw.window * WINDOW_STEP;
    float signed_sums[2 * TD_SKETCH_SIZE] = { 0 };
    for (size_t row = 0; row < count; row += TD_SKETCH_SIZE)
        for (size_t lane = 0; lane < TD_SKETCH_SIZE; lane++)
            signed_sums[lane] += values[row + lane] * sign[row + lane];
    memcpy(signed_sums + TD_SKETCH_SIZE, signed_sums, sizeof signed_sums / 2);
    end_block(lanes, signed_sums + draw.turn);
}

static inline __attribute__((always_inline)) void add_blocks(struct td_lanes *lanes, const float *values, size_t count)
{
    for (; count; count--, values += TD_BLOCK)
        add_block(lanes, values, count);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void add_blocks_avx2(struct td_lanes *lanes, const float *values, size_t count)
{
    for (; count; count--, values += TD_BLOCK) {
        struct block_draw draw = draw_for(lanes->blocks);
        float signed_sums[2 * TD_SKETCH_SIZE];
        const float *later = count > BLOCKS_AHEAD ? values + BLOCKS_AHEAD * TD_BLOCK : values;
        td_lanes_add_block_avx2(lanes, values, later, signs + draw.window * WINDOW_STEP, signed_sums);
        end_block(lanes, signed_sums + draw.turn);
    }
}

__attribute__((target("avx512f"))) static void add_blocks_avx512(struct td_lanes *lanes, const float *values,
                                                                 size_t count)
{
    add_blocks(lanes, values, count);
}

void td_lanes_add(struct td_lanes *lanes, const float *values, size_t count)
{
    /* The squares of tiny values underflow, which costs some processors a hundred cycles each unless flushed. */
    enum { FLUSH_TO_ZERO = 0x8000 };
    unsigned control = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(control | FLUSH_TO_ZERO);
    if (td_cpu_level() == TD_CPU_PORTABLE || !__builtin_cpu_supports("fma"))
        add_blocks(lanes, values, count);
    else if (__builtin_cpu_supports("avx512f"))
        add_blocks_avx512(lanes, values, count);
    else
        add_blocks_avx2(lanes, values, count);
    __builtin_ia32_ldmxcsr(control);
}
#else
void td_lanes_add(struct td_lanes *lanes, const float *values, size_t count)
{
    add_blocks(lanes, values, count);
}
#endif

bool td_lanes_tally(const struct td_lanes *lanes, struct td_tally *tally)
{
    double sum = 0, squares = 0;
    *tally = (struct td_tally){ .finite = lanes->blocks * TD_BLOCK, .min = INFINITY, .max = -INFINITY };
    for (int lane = 0; lane < TD_SKETCH_SIZE; lane++) {
        sum += lanes->sum[lane];
        squares += lanes->squares[lane];
        tally->min = TD_MIN(tally->min, lanes->min[lane]);
        tally->max = TD_MAX(tally->max, lanes->max[lane]);
        tally->zero += lanes->zero[lane];
        tally->negative += lanes->negative[lane];
    }
    if (!isfinite(squares))
        return false;
    if (tally->min == tally->max) {
        tally->mean = tally->min;
        return true;
    }
    tally->mean = sum / (double)tally->finite;
    tally->squares = squares - sum * tally->mean;
    bool cancelled = tally->squares < squares / 128, underflowed = TD_MAX(-tally->min, tally->max) < 1e-15;
    return !cancelled && !underflowed;
}

uint64_t td_lanes_hash(const struct td_lanes *lanes)
{
    uint64_t hash = 0;
    for (int lane = 0; lane < TD_SKETCH_SIZE; lane++) {
        uint32_t bucket; /* sums of bits miss an even number of changed signs, and the sketch does not */
        memcpy(&bucket, &lanes->sketch[lane], sizeof bucket);
        hash += scramble(((uint64_t)lanes->bits[lane] << 32 | lanes->weighted_bits[lane]) +
                         ((uint64_t)bucket << 7) * (2 * lane + 1) + lane);
    }
    return hash;
}

void td_sketch_plan(uint64_t blocks, int32_t *windows, int32_t *turns, float *table)
{
    for (uint64_t block = 0; block < blocks; block++) {
        windows[block] = draw_for(block).window;
        turns[block] = draw_for(block).turn;
    }
    for (size_t window = 0; window < TD_SIGN_WINDOWS; window++)
        memcpy(table + window * TD_BLOCK, signs + window * WINDOW_STEP, TD_BLOCK * sizeof *table);
}
