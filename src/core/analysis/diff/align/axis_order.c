#include "core/analysis/diff/align/axis_order.h"

#include "core/tensor/kernels/kernels.h"

#include <math.h>

enum { FEWEST_SAMPLES = 48, MOST_SAMPLES = 1 << 15, HELD_BYTES = 64 << 10, HELD_BYTES_OF_A_STREAM = 32 << 20 };

struct sampler {
    struct td_tensor *const *tensors;
    struct td_shape shapes[2];
    char *held[2]; /* all the elements, where that is quicker than reading them one by one */
    bool failed;
};

static void start_sampling(struct sampler *sampler, struct td_tensor *const tensors[2])
{
    struct td_error ignored;
    sampler->tensors = tensors;
    sampler->failed = false;
    for (int side = 0; side < 2; side++) {
        const struct td_tensor *tensor = tensors[side];
        uint64_t bytes = tensor->count * tensor->dtype->size;
        bool held = bytes <= (tensor->source->sequential ? HELD_BYTES_OF_A_STREAM : HELD_BYTES);
        sampler->shapes[side] = tensor->shape;
        sampler->held[side] = held ? td_malloc(bytes) : NULL;
        sampler->failed |= held && !td_tensor_read(tensor, 0, tensor->count, sampler->held[side], &ignored);
    }
}

static struct td_fit stop_sampling(struct sampler *sampler, struct td_fit fit)
{
    free(sampler->held[0]);
    free(sampler->held[1]);
    fit.misfit = sampler->failed ? INFINITY : fit.misfit;
    return fit;
}

/* Reads the elements of a side at `positions`, which count in the order that the transposition gives it. */
static void sample(struct sampler *sampler, int side, struct td_axis_order order, const uint64_t *positions,
                   size_t count, double *values)
{
    const struct td_tensor *tensor = sampler->tensors[side];
    size_t rank = side == order.side ? order.rank : 0, size = tensor->dtype->size;
    uint64_t steps[TD_MAX_RANK];
    char elements[FEWEST_SAMPLES * TD_LARGEST_ELEMENT] = { 0 };
    struct td_error ignored;
    td_shape_steps(&tensor->shape, steps);
    for (size_t i = 0; i < count && !sampler->failed; i++) {
        uint64_t flat = 0, rest = positions[i];
        for (size_t k = rank; k-- > 1; rest /= tensor->shape.dims[order.axes[k]])
            flat += rest % tensor->shape.dims[order.axes[k]] * steps[order.axes[k]];
        flat += rest * (rank ? steps[order.axes[0]] : 1);
        if (sampler->held[side])
            memcpy(elements + i * size, sampler->held[side] + flat * size, size);
        else
            sampler->failed = !td_tensor_read(tensor, flat, 1, elements + i * size, &ignored);
    }
    td_decode_reals(tensor->dtype, elements, count, values);
}

/* Of a sparse tensor it takes more samples, until enough of them stand out. */
static float misfit_of(struct sampler *sampler, struct td_axis_order order)
{
    enum { ENOUGH_CHANGES = 16 };
    uint64_t total = sampler->tensors[0]->count, taken = 0, changes = 0, unlike = 0;
    double distance = 0, sum = 0, squares = 0, last = 0;
    while (taken < TD_MIN(total, MOST_SAMPLES) && changes < ENOUGH_CHANGES && !sampler->failed) {
        uint64_t positions[FEWEST_SAMPLES];
        double x[FEWEST_SAMPLES], y[FEWEST_SAMPLES];
        size_t count = TD_MIN(FEWEST_SAMPLES, total - taken);
        for (size_t i = 0; i < count; i++, taken++) /* steps of the golden ratio spread evenly */
            positions[i] = total <= FEWEST_SAMPLES ? i : (unsigned __int128)(taken * 0x9e3779b97f4a7c15) * total >> 64;
        sample(sampler, 0, order, positions, count, x);
        sample(sampler, 1, order, positions, count, y);
        for (size_t i = 0; i < count; i++) {
            unlike += isfinite(x[i]) != isfinite(y[i]);
            if (!isfinite(x[i] - y[i]))
                continue;
            distance += (x[i] - y[i]) * (x[i] - y[i]);
            sum += x[i];
            squares += x[i] * x[i];
            changes += x[i] != last;
            last = x[i];
        }
    }
    /* Rounding scales with the size and not with the spread, so values that hardly vary are allowed some. */
    double spread = fmax(squares - sum * sum / (double)taken, 1e-4 * squares);
    return unlike ? 1 : distance > 0 ? (float)fmin(sqrt(distance / spread), 1e3) : 0;
}

static void swap(uint8_t *a, uint8_t *b)
{
    uint8_t kept = *a;
    *a = *b;
    *b = kept;
}

static bool next_permutation(uint8_t *axes, size_t rank)
{
    size_t pivot = rank - 1, larger = rank - 1;
    while (pivot && axes[pivot - 1] > axes[pivot])
        pivot--;
    if (!pivot--)
        return false;
    while (axes[larger] < axes[pivot])
        larger--;
    swap(&axes[pivot], &axes[larger]);
    for (size_t low = pivot + 1, high = rank - 1; low < high; low++, high--)
        swap(&axes[low], &axes[high]);
    return true;
}

/* Whether each axis of `coarse` is some neighbouring axes of `fine`. */
static bool joins_into(const struct td_shape *fine, const struct td_shape *coarse)
{
    size_t next = 0;
    for (size_t axis = 0; axis < coarse->rank; axis++) {
        uint64_t length = 1;
        while (length < coarse->dims[axis] && next < fine->rank)
            length *= fine->dims[next++];
        if (length != coarse->dims[axis])
            return false;
    }
    return true;
}

bool td_order_suits(const struct td_shape shapes[2], struct td_axis_order order)
{
    if (order.rank && order.rank != shapes[order.side].rank)
        return false;
    struct td_shape a = td_turned_shape(shapes, order, 0), b = td_turned_shape(shapes, order, 1);
    return a.rank == b.rank ? td_shape_equal(&a, &b) : a.rank > b.rank ? joins_into(&a, &b) : joins_into(&b, &a);
}

/* Steps through the transpositions of one side, from none. */
static bool next_order(struct td_axis_order *order, int side, size_t rank)
{
    if (rank < 2 || rank > TD_MOST_TURNED_AXES)
        return false;
    if (!order->rank) {
        *order = (struct td_axis_order){ side, rank };
        for (size_t axis = 0; axis < TD_COUNT(order->axes); axis++)
            order->axes[axis] = axis < rank ? axis : 0;
    }
    return next_permutation(order->axes, rank);
}

struct td_axis_order td_plainest_order(const struct td_shape shapes[2])
{
    int finer = shapes[1].rank >= shapes[0].rank;
    struct td_axis_order order = { 0 };
    while (!td_order_suits(shapes, order))
        if (!next_order(&order, finer, shapes[finer].rank))
            return (struct td_axis_order){ 0 };
    return order;
}

static void try_orders(struct sampler *sampler, int side, bool suiting, struct td_fit *best)
{
    struct td_axis_order order = { 0 };
    for (bool more = true; more && best->misfit > TD_COPY_MISFIT;
         more = next_order(&order, side, sampler->shapes[side].rank)) {
        float misfit = td_order_suits(sampler->shapes, order) == suiting ? misfit_of(sampler, order) : INFINITY;
        if (misfit < (suiting ? best->misfit : best->misfit / 2))
            *best = (struct td_fit){ order, misfit };
    }
}

struct td_fit td_best_fit(struct td_tensor *const tensors[2], bool reshaping)
{
    struct sampler sampler;
    struct td_fit best = { .misfit = INFINITY };
    int finer = tensors[1]->shape.rank >= tensors[0]->shape.rank;
    start_sampling(&sampler, tensors);
    try_orders(&sampler, finer, true, &best);
    if (reshaping) {
        try_orders(&sampler, finer, false, &best);
        try_orders(&sampler, !finer, false, &best);
    }
    return stop_sampling(&sampler, best);
}

struct td_fit td_fit_in_order(struct td_tensor *const tensors[2], struct td_axis_order order)
{
    struct sampler sampler;
    start_sampling(&sampler, tensors);
    return stop_sampling(&sampler, (struct td_fit){ order, misfit_of(&sampler, order) });
}
