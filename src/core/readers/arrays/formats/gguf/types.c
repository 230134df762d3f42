/* A quantised block is small integers, called codes, in groups that share a scale and perhaps a minimum.
 *
 * Each decoder first gathers the codes from their bit fields and then scales them. Both steps work on the
 * compiler's generic vectors, so one source serves every processor. The arithmetic is ggml's, in its order, so the bits
 * are too. */
#include "core/readers/arrays/formats/gguf/types.h"

#include "core/base/byte_order.h"
#include "core/tensor/kernels/kernels.h"

#define INLINE static inline __attribute__((always_inline))

typedef uint8_t sixteen_bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t two_words __attribute__((vector_size(16)));
typedef int32_t eight_ints __attribute__((vector_size(32)));
typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));
#define SIXTEEN(at) (*(sixteen_bytes *)(at))
#define EIGHT_CODES(at) ((eight_ints){ (at)[0], (at)[1], (at)[2], (at)[3], (at)[4], (at)[5], (at)[6], (at)[7] })

enum { SMALL = 32, LARGE = 256 }; /* elements in a block */

static const int8_t NONLINEAR_LEVELS[16] = { -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113 };
static const int8_t TWICE_FLOAT4[16] = { 0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12 };

INLINE float half_at(const uint8_t *at)
{
    uint32_t bits = td_load_le(at, 2), sign = (bits & 0x8000) << 16, magnitude = bits & 0x7fff;
    if (magnitude < 0x400) /* subnormal, as the scales of small weights often are */
        return (float)magnitude * td_float_from_bits(sign | (127 - 24) << 23);
    return td_float_from_bits(sign |
                              (magnitude >= 0x7c00 ? 0xff << 23 | magnitude << 13 : (magnitude << 13) + (112 << 23)));
}

/* Splits `length` bytes into fields of `width` bits: first the lowest field of each byte, then the next of each. */
INLINE void split_few(const uint8_t *bytes, int length, int width, int8_t *codes)
{
    for (int field = 0; field < 8 / width; field++)
        for (int i = 0; i < length; i++)
            codes[field * length + i] = (int8_t)(bytes[i] >> field * width & ((1 << width) - 1));
}

/* The same for a multiple of sixteen. */
INLINE void split(const uint8_t *restrict bytes, int length, int width, int8_t *restrict codes)
{
    for (int field = 0; field < 8 / width; field++)
        for (int i = 0; i < length; i += 16)
            SIXTEEN(codes + field * length + i) = SIXTEEN(bytes + i) >> field * width & (uint8_t)((1 << width) - 1);
}

/* Puts `high` above the `width` low bits of each code. */
INLINE void join(int8_t *restrict codes, const int8_t *restrict high, int count, int width)
{
    for (int i = 0; i < count; i += 16)
        SIXTEEN(codes + i) |= SIXTEEN(high + i) << width;
}

INLINE void look_up(int8_t *codes, int count, const int8_t *levels)
{
#ifdef __clang__
    for (int i = 0; i < count; i++)
        codes[i] = levels[codes[i]];
#else
    for (int i = 0; i < count; i += 16)
        SIXTEEN(codes + i) = __builtin_shuffle(SIXTEEN(levels), SIXTEEN(codes + i));
#endif
}

/* Loading codes again widens eight in one instruction; left alone, the compiler picks them out of registers singly. */
INLINE void keep_in_memory(const int8_t *codes)
{
    __asm__("" : : "r"(codes) : "memory");
}

INLINE void scale(const int8_t *restrict codes, int count, int zero, float factor, float *restrict out)
{
    keep_in_memory(codes);
    for (int i = 0; i < count; i += 8)
        *(eight_floats *)(out + i) = factor * __builtin_convertvector(EIGHT_CODES(codes + i) - zero, eight_floats);
}

INLINE void scale_and_add(const int8_t *restrict codes, int count, float factor, float minimum, float *restrict out)
{
    keep_in_memory(codes);
    for (int i = 0; i < count; i += 8)
        *(eight_floats *)(out + i) = factor * __builtin_convertvector(EIGHT_CODES(codes + i), eight_floats) + minimum;
}

INLINE void q4_0(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    split(block + 2, 16, 4, codes);
    scale(codes, SMALL, 8, half_at(block), out);
}

INLINE void q4_1(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    split(block + 4, 16, 4, codes);
    scale_and_add(codes, SMALL, half_at(block), half_at(block + 2), out);
}

/* Four bytes of fifth bits, and then the nibbles. */
INLINE void five_bit_codes(const uint8_t *bytes, int8_t *codes)
{
    split(bytes + 4, 16, 4, codes);
    for (int half = 0; half < 2; half++) {
        two_words copies = { bytes[2 * half] * 0x0101010101010101U, bytes[2 * half + 1] * 0x0101010101010101U };
        SIXTEEN(codes + 16 * half) |= (sixteen_bytes)((sixteen_bytes)(copies & 0x8040201008040201U) != 0) & 16;
    }
}

INLINE void q5_0(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    five_bit_codes(block + 2, codes);
    scale(codes, SMALL, 16, half_at(block), out);
}

INLINE void q5_1(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    five_bit_codes(block + 4, codes);
    scale_and_add(codes, SMALL, half_at(block), half_at(block + 2), out);
}

INLINE void q8_0(const uint8_t *block, float *out)
{
    scale((const int8_t *)block + 2, SMALL, 0, half_at(block), out);
}

INLINE void two_bit_codes(const uint8_t *bytes, int8_t *codes)
{
    split(bytes, 32, 2, codes);
    split(bytes + 32, 32, 2, codes + LARGE / 2);
}

INLINE void q2_k(const uint8_t *block, float *out)
{
    int8_t codes[LARGE];
    float unit = half_at(block + 80), minimum_unit = half_at(block + 82);
    two_bit_codes(block + 16, codes);
    for (int group = 0; group < 16; group++)
        scale_and_add(codes + 16 * group, 16, unit * (float)(block[group] & 15),
                      -(minimum_unit * (float)(block[group] >> 4)), out + 16 * group);
}

INLINE void q3_k(const uint8_t *block, float *out)
{
    int8_t codes[LARGE], high[LARGE], scales[16];
    float unit = half_at(block + 108);
    two_bit_codes(block + 32, codes);
    split(block, 32, 1, high);
    join(codes, high, LARGE, 2);
    split_few(block + 96, 8, 4, scales);
    split_few(block + 104, 4, 2, high);
    join(scales, high, 16, 4);
    for (int group = 0; group < 16; group++)
        scale(codes + 16 * group, 16, 4, unit * (float)(scales[group] - 32), out + 16 * group);
}

/* Q4_K and Q5_K start with two units, and then a six-bit scale and minimum for each of eight groups. */
INLINE void scale_eight_groups(const uint8_t *block, const int8_t *codes, float *out)
{
    float unit = half_at(block), minimum_unit = half_at(block + 2);
    const uint8_t *packed = block + 4;
    for (int group = 0; group < 8; group++) {
        int factor = group < 4 ? packed[group] & 63 : (packed[group + 4] & 15) | packed[group - 4] >> 6 << 4;
        int minimum = group < 4 ? packed[group + 4] & 63 : packed[group + 4] >> 4 | packed[group] >> 6 << 4;
        scale_and_add(codes + 32 * group, 32, unit * (float)factor, -(minimum_unit * (float)minimum), out + 32 * group);
    }
}

/* The nibbles of a large block, stored in stretches of `length` bytes. */
INLINE void four_bit_codes(const uint8_t *bytes, int length, int8_t *codes)
{
    for (int at = 0; at < LARGE / 2; at += length)
        split(bytes + at, length, 4, codes + 2 * at);
}

INLINE void q4_k(const uint8_t *block, float *out)
{
    int8_t codes[LARGE];
    four_bit_codes(block + 16, 32, codes);
    scale_eight_groups(block, codes, out);
}

INLINE void q5_k(const uint8_t *block, float *out)
{
    int8_t codes[LARGE], high[LARGE];
    four_bit_codes(block + 48, 32, codes);
    split(block + 16, 32, 1, high);
    join(codes, high, LARGE, 4);
    scale_eight_groups(block, codes, out);
}

INLINE void q6_k(const uint8_t *block, float *out)
{
    int8_t codes[LARGE], high[LARGE];
    float unit = half_at(block + 208);
    four_bit_codes(block, 64, codes);
    two_bit_codes(block + 128, high);
    join(codes, high, LARGE, 4);
    for (int group = 0; group < 16; group++)
        scale(codes + 16 * group, 16, 32, unit * (float)(int8_t)block[192 + group], out + 16 * group);
}

INLINE void iq4_nl(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    split(block + 2, 16, 4, codes);
    look_up(codes, SMALL, NONLINEAR_LEVELS);
    scale(codes, SMALL, 0, half_at(block), out);
}

INLINE void iq4_xs(const uint8_t *block, float *out)
{
    int8_t codes[LARGE];
    float unit = half_at(block);
    int high = (int)td_load_le(block + 2, 2);
    four_bit_codes(block + 8, 16, codes);
    look_up(codes, LARGE, NONLINEAR_LEVELS);
    for (int group = 0; group < 8; group++) {
        int factor = (block[4 + group / 2] >> group % 2 * 4 & 15) | (high >> 2 * group & 3) << 4;
        scale(codes + 32 * group, 32, 0, unit * (float)(factor - 32), out + 32 * group);
    }
}

/* Each byte is a fraction of 256 whose first `digits` in base three are codes. */
INLINE void split_ternary(const uint8_t *restrict bytes, int length, int digits, int8_t *restrict codes)
{
    for (int digit = 0, power = 1; digit < digits; digit++, power *= 3)
        for (int i = 0; i < length; i++)
            codes[digit * length + i] = (int8_t)((uint8_t)(bytes[i] * power) * 3 >> 8);
}

INLINE void tq1_0(const uint8_t *block, float *out)
{
    int8_t codes[LARGE];
    split_ternary(block, 32, 5, codes);
    split_ternary(block + 32, 16, 5, codes + 160);
    split_ternary(block + 48, 4, 4, codes + 240);
    scale(codes, LARGE, 1, half_at(block + 52), out);
}

INLINE void tq2_0(const uint8_t *block, float *out)
{
    int8_t codes[LARGE];
    two_bit_codes(block, codes);
    scale(codes, LARGE, 1, half_at(block + 64), out);
}

INLINE void mxfp4(const uint8_t *block, float *out)
{
    int8_t codes[SMALL];
    uint32_t exponent = block[0]; /* the scale is 2^(exponent - 127), and is halved for the doubled levels */
    split(block + 1, 16, 4, codes);
    look_up(codes, SMALL, TWICE_FLOAT4);
    scale(codes, SMALL, 0, td_float_from_bits(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23), out);
}

INLINE void nvfp4(const uint8_t *block, float *out)
{
    int8_t codes[64];
    for (int group = 0; group < 4; group++) {
        uint64_t nibbles = td_load_le(block + 4 + 8 * group, 8);
        SIXTEEN(codes + 16 * group) = (sixteen_bytes)(two_words){ nibbles, nibbles >> 4 } & 15;
    }
    look_up(codes, 64, TWICE_FLOAT4);
    for (int group = 0; group < 4; group++) {
        uint32_t bits = block[group] == 0x7f ? 0 : block[group] & 0x7f; /* float8_e4m3fn; ggml reads its NaN as 0 */
        float factor = bits < 8 ? (float)bits * 0x1p-9F : td_float_from_bits((bits << 20) + (120 << 23));
        scale(codes + 16 * group, 16, 0, factor / 2, out + 16 * group);
    }
}

/* The id, name, decoder, elements and bytes of each quantised type that is decoded. */
#define EACH_DECODED_TYPE(X) \
    X(2, Q4_0, q4_0, SMALL, 18) \
    X(3, Q4_1, q4_1, SMALL, 20) \
    X(6, Q5_0, q5_0, SMALL, 22) \
    X(7, Q5_1, q5_1, SMALL, 24) \
    X(8, Q8_0, q8_0, SMALL, 34) \
    X(10, Q2_K, q2_k, LARGE, 84) \
    X(11, Q3_K, q3_k, LARGE, 110) \
    X(12, Q4_K, q4_k, LARGE, 144) \
    X(13, Q5_K, q5_k, LARGE, 176) \
    X(14, Q6_K, q6_k, LARGE, 210) \
    X(20, IQ4_NL, iq4_nl, SMALL, 18) \
    X(23, IQ4_XS, iq4_xs, LARGE, 136) \
    X(34, TQ1_0, tq1_0, LARGE, 54) \
    X(35, TQ2_0, tq2_0, LARGE, 66) \
    X(39, MXFP4, mxfp4, SMALL, 17) \
    X(40, NVFP4, nvfp4, 64, 36)

#ifdef __x86_64__
#define EXTENDED __attribute__((target("avx2")))
#else
#define EXTENDED
#endif

#define DEFINE_LOOP(name, decoder, elements, bytes) \
    static void name(const uint8_t *blocks, size_t count, void *out) \
    { \
        for (size_t i = 0; i < count; i++) \
            decoder(blocks + i * (bytes), (float *)out + i * (elements)); \
    }
/* The same C, compiled once for each level of processor. */
#define DEFINE_LOOPS(id, name, decoder, elements, bytes) \
    DEFINE_LOOP(decoder##_portable, decoder, elements, bytes) \
    EXTENDED DEFINE_LOOP(decoder##_extended, decoder, elements, bytes)
EACH_DECODED_TYPE(DEFINE_LOOPS)

#define ROW(id, name, decoder, elements, bytes) \
    [id] = { { #name, TD_FLOAT32, { elements, bytes, decoder##_portable } }, decoder##_extended },

static const struct {
    struct td_gguf_type type;
    void (*decode_extended)(const uint8_t *blocks, size_t count, void *out);
} types[] = { [0] = { { "F32", TD_FLOAT32, { 1, 4 } } },
              [1] = { { "F16", TD_FLOAT16, { 1, 2 } } },
              [24] = { { "I8", TD_INT8, { 1, 1 } } },
              [25] = { { "I16", TD_INT16, { 1, 2 } } },
              [26] = { { "I32", TD_INT32, { 1, 4 } } },
              [27] = { { "I64", TD_INT64, { 1, 8 } } },
              [28] = { { "F64", TD_FLOAT64, { 1, 8 } } },
              [30] = { { "BF16", TD_BFLOAT16, { 1, 2 } } },
              /* These need ggml's lookup grids. */
              [16] = { { "IQ2_XXS", TD_FLOAT32, { LARGE, 66 } } },
              [17] = { { "IQ2_XS", TD_FLOAT32, { LARGE, 74 } } },
              [18] = { { "IQ3_XXS", TD_FLOAT32, { LARGE, 98 } } },
              [19] = { { "IQ1_S", TD_FLOAT32, { LARGE, 50 } } },
              [21] = { { "IQ3_S", TD_FLOAT32, { LARGE, 110 } } },
              [22] = { { "IQ2_S", TD_FLOAT32, { LARGE, 82 } } },
              [29] = { { "IQ1_M", TD_FLOAT32, { LARGE, 56 } } },
              /* gguf-py cannot decode these either, so there is nothing to check a decoder against. */
              [9] = { { "Q8_1", TD_FLOAT32, { SMALL, 36 } } },
              [15] = { { "Q8_K", TD_FLOAT32, { LARGE, 292 } } },
              [41] = { { "Q1_0", TD_FLOAT32, { 128, 18 } } },
              EACH_DECODED_TYPE(ROW) };

bool td_gguf_type(uint32_t id, struct td_gguf_type *type)
{
    if (id >= TD_COUNT(types) || !types[id].type.name)
        return false;
    *type = types[id].type;
    if (td_cpu_level() == TD_CPU_EXTENDED)
        type->blocks.decode = types[id].decode_extended;
    return true;
}
