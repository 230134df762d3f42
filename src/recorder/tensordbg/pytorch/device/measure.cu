/* Statistics, hash and sketch of a strided tensor in one pass, which NVRTC compiles for each dtype on the user's
 * machine. cuda_meter.py mirrors the two structs, and defines ELEMENT, REAL and DECODE. It needs no header. */
typedef unsigned long long u64;

/* The sketch is that of native/lanes.c. A group of LANES threads takes a tile at a time. */
enum { THREADS = 256, LANES = 64, TILE = 1024, WINDOWS = 64, WINDOW_STEP = 16, MOST_AXES = 8 };
enum { NANS, NEG_INFS, POS_INFS, ZEROS, NEGATIVES, HASH, SUMS };
enum { LOW, HIGH, FIRST_NAN, FIRST_INF, MAXIMA };

struct tally {
    u64 sums[SUMS];
    u64 maxima[MAXIMA];  /* 0 for none. Those that are minima are inverted. */
    double sum, squares; /* of the distances from the centre */
};

/* It starts as zeros. */
struct row {
    struct tally tally;
    double centre, sketch[LANES];
};

struct work {
    const ELEMENT *data;
    struct row *row;
    const struct row *measured; /* for pick() */
    u64 size, rank;
    struct {
        u64 length, stride;
    } axes[MOST_AXES]; /* the fastest first */
};

static __device__ float from_float32(unsigned bits)
{
    return __uint_as_float(bits);
}

static __device__ double from_float64(u64 bits)
{
    return __longlong_as_double((long long)bits);
}

static __device__ float from_bfloat16(unsigned bits)
{
    return __uint_as_float(bits << 16);
}

static __device__ float from_float16(unsigned bits)
{
    unsigned special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0, two_to_112 = (127 + 112) << 23;
    return __uint_as_float((bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | special) * __uint_as_float(two_to_112);
}

static __device__ u64 scramble(u64 x)
{
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static __device__ u64 larger(u64 a, u64 b)
{
    return a > b ? a : b;
}

/* Integers that are in the order of their numbers. */
static __device__ u64 ordered(double number)
{
    u64 bits = (u64)__double_as_longlong(number);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

static __device__ __forceinline__ ELEMENT element_at(const struct work *work, u64 index)
{
    if (work->rank == 1)
        return work->data[index * work->axes[0].stride];
    u64 offset = 0;
#pragma unroll 1 /* or compiling takes seconds */
    for (unsigned axis = 0; axis < work->rank; axis++) {
        u64 length = work->axes[axis].length, rest = index / length;
        offset += (index - rest * length) * work->axes[axis].stride;
        index = rest;
    }
    return work->data[offset];
}

static __device__ __forceinline__ void count_special(struct tally *tally, REAL value, u64 index)
{
    if (value != value) {
        tally->sums[NANS]++;
        tally->maxima[FIRST_NAN] = larger(tally->maxima[FIRST_NAN], ~index);
    } else {
        tally->sums[NEG_INFS] += value < 0;
        tally->sums[POS_INFS] += value > 0;
        tally->maxima[FIRST_INF] = larger(tally->maxima[FIRST_INF], ~(2 * index + (value > 0)));
    }
}

static __device__ void merge(struct tally *into, const struct tally *from)
{
    for (int i = 0; i < SUMS; i++)
        into->sums[i] += from->sums[i];
    for (int i = 0; i < MAXIMA; i++)
        into->maxima[i] = larger(into->maxima[i], from->maxima[i]);
    into->sum += from->sum;
    into->squares += from->squares;
}

/* Adds up what the threads of a block have found. */
static __device__ __forceinline__ void add_to_row(struct row *row, const struct tally *tally, double bucket)
{
    __shared__ struct tally tallies[THREADS];
    __shared__ double buckets[THREADS];
    unsigned thread = threadIdx.x;
    tallies[thread] = *tally;
    buckets[thread] = bucket;
    __syncthreads();
    for (unsigned half = THREADS / 2; half; half /= 2) {
        if (thread < half)
            merge(&tallies[thread], &tallies[thread + half]);
        if (thread < half && half >= LANES)
            buckets[thread] += buckets[thread + half];
        __syncthreads();
    }
    if (thread < LANES)
        atomicAdd(&row->sketch[thread], buckets[thread]);
    if (thread < SUMS)
        atomicAdd(&row->tally.sums[thread], tallies[0].sums[thread]);
    if (thread < MAXIMA)
        atomicMax(&row->tally.maxima[thread], tallies[0].maxima[thread]);
    if (!thread) {
        atomicAdd(&row->tally.sum, tallies[0].sum);
        atomicAdd(&row->tally.squares, tallies[0].squares);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) measure(const struct work work)
{
    __shared__ bool is_negated[TILE + WINDOWS * WINDOW_STEP];
    for (unsigned i = threadIdx.x; i < sizeof is_negated; i += THREADS)
        is_negated[i] = scramble(i) & 1;
    __syncthreads();

    const REAL infinity = from_float32(0x7f800000), largest_float = from_float32(0x7f7fffff);
    REAL first = DECODE(work.data[0]), low = infinity, high = -infinity;
    double centre = -infinity < first && first < infinity ? first : 0, bucket = 0;
    struct tally tally = {};
    u64 groups = (u64)gridDim.x * (THREADS / LANES), group = ((u64)blockIdx.x * THREADS + threadIdx.x) / LANES;
    for (u64 tile = group; tile * TILE < work.size; tile += groups) {
        u64 draw = tile ? scramble(tile) : 0;
        unsigned window = draw % WINDOWS * WINDOW_STEP, zeros = 0, negatives = 0;
        unsigned lane = (threadIdx.x + (draw >> 32)) % LANES; /* so that a thread keeps to one bucket */
        ELEMENT elements[TILE / LANES];
#pragma unroll
        for (unsigned i = 0; i < TILE / LANES; i++) { /* all the loads first, so that they overlap */
            u64 index = tile * TILE + i * LANES + lane;
            elements[i] = index < work.size ? element_at(&work, index) : 0;
        }
#pragma unroll
        for (unsigned i = 0; i < TILE / LANES; i++) {
            u64 index = tile * TILE + i * LANES + lane;
            if (index >= work.size)
                continue;
            REAL value = DECODE(elements[i]), magnitude = value < 0 ? -value : value;
            tally.sums[HASH] += scramble((u64)elements[i] + index * 0x9e3779b97f4a7c15);
            if (!(magnitude < infinity)) {
                count_special(&tally, value, index);
                continue;
            }
            zeros += value == 0;
            negatives += value < 0;
            low = value < low ? value : low;
            high = value > high ? value : high;
            double wide = value, distance = wide - centre;
            tally.sum += distance;
            tally.squares += distance * distance;
            if (magnitude <= largest_float)
                bucket += is_negated[window + i * LANES + lane] ? -wide : wide;
        }
        tally.sums[ZEROS] += zeros;
        tally.sums[NEGATIVES] += negatives;
    }
    tally.maxima[LOW] = ~ordered(low);
    tally.maxima[HIGH] = ordered(high);
    add_to_row(work.row, &tally, bucket);
    if (!group && !threadIdx.x)
        work.row->centre = centre;
}

/* Leaves in `centre` the element at which another tensor of this shape has its first NaN, or else infinity. */
extern "C" __global__ void pick(const struct work work)
{
    const u64 *maxima = work.measured->tally.maxima;
    if (!threadIdx.x && (maxima[FIRST_NAN] || maxima[FIRST_INF]))
        work.row->centre = DECODE(element_at(&work, maxima[FIRST_NAN] ? ~maxima[FIRST_NAN] : ~maxima[FIRST_INF] / 2));
}
