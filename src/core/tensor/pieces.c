/* The edges of all pieces cut the tensor into a grid of cells, each of which lies in one piece. */
#include "core/tensor/pieces.h"

#include "core/base/bisect.h"
#include "core/base/job.h"

#include <inttypes.h>

enum { KEPT_OPEN = 64, MOST_CELLS = 1 << 22 };
/* An open stream takes megabytes, and one that was closed starts again. So where a row crosses more streams than stay
 * open, long reads are served from a slab of many rows. */
enum { KEPT_STREAMS = 8, SLAB_BYTES = 24 << 20, LONG_READ = 1024 };

struct open_piece {
    uint64_t index;
    struct td_tensor *tensor;
};

struct pieces {
    struct td_source base;
    struct td_piece_opener opener;
    const struct td_dtype *dtype;
    struct td_shape shape, grid;
    uint64_t chunk[TD_MAX_RANK]; /* the lengths of every cell, unless there are `boxes` */
    uint64_t *boxes;
    uint64_t *cuts[TD_MAX_RANK]; /* where the cells begin on each axis, and where the last ends */
    uint32_t *owners;            /* for each cell, its piece plus one */
    pthread_mutex_t lock;
    struct open_piece open[KEPT_OPEN]; /* the latest first; under the lock */
    pthread_mutex_t slab_lock;         /* guards the next two */
    uint8_t *slab;
    uint64_t slab_number; /* plus one; 0 while it holds nothing */
};

static uint64_t cell_start(const struct pieces *self, size_t axis, uint64_t cell)
{
    return self->boxes ? self->cuts[axis][cell] : cell * self->chunk[axis];
}

/* The cells that a box touches, as a box in the grid. Returns how many they are. */
static uint64_t cells_under(const struct pieces *self, const uint64_t *corner, const uint64_t *lengths,
                            struct td_index_box *cells)
{
    uint64_t count = 1;
    for (size_t axis = 0; axis < self->shape.rank; axis++) {
        uint64_t all = self->grid.dims[axis], end = corner[axis] + lengths[axis];
        uint64_t first = cells->corner[axis] = TD_BISECT(i, 1, all, cell_start(self, axis, i) <= corner[axis]) - 1;
        cells->lengths[axis] = lengths[axis] ? TD_BISECT(i, first, all, cell_start(self, axis, i) < end) - first : 0;
        count *= cells->lengths[axis];
    }
    return count;
}

/* Fills in the index of the nth of `cells`, and returns its row-major position in the grid. */
static uint64_t nth_cell(const struct pieces *self, const struct td_index_box *cells, uint64_t n, uint64_t *cell)
{
    for (size_t axis = self->shape.rank; axis--; n /= cells->lengths[axis])
        cell[axis] = cells->corner[axis] + n % cells->lengths[axis];
    return td_shape_ravel(&self->grid, cell);
}

/* Moves a piece to the front. `opened` is that piece if it is new, and NULL to look for it. */
static struct td_tensor *use_piece(struct pieces *self, uint64_t index, struct td_tensor *opened)
{
    size_t at = 0;
    pthread_mutex_lock(&self->lock);
    while (at < (self->opener.sequential ? KEPT_STREAMS : KEPT_OPEN) - 1 && self->open[at].tensor &&
           self->open[at].index != index)
        at++;
    struct td_tensor *closed = opened ? self->open[at].tensor : NULL;
    struct td_tensor *piece = opened ? opened : self->open[at].index == index ? self->open[at].tensor : NULL;
    if (piece) {
        memmove(self->open + 1, self->open, at * sizeof *self->open);
        self->open[0] = (struct open_piece){ index, td_tensor_ref(piece) };
    }
    pthread_mutex_unlock(&self->lock);
    td_tensor_unref(closed);
    return piece;
}

static struct td_tensor *open_piece(struct pieces *self, uint64_t index, struct td_error *err)
{
    struct td_tensor *piece = use_piece(self, index, NULL);
    if (piece)
        return piece;
    if (td_reads_are_nonblocking()) {
        td_error_set(err, TD_NOT_READY, "not ready");
        return NULL;
    }
    piece = self->opener.open(self->opener.context, index, err);
    return piece ? use_piece(self, index, piece) : NULL;
}

/* Reads the part of `wanted` that lies in one cell. */
static bool read_cell(struct pieces *self, const struct td_index_box *cells, uint64_t n,
                      const struct td_index_box *wanted, const uint64_t *steps, uint8_t *out, struct td_error *err)
{
    size_t rank = self->shape.rank;
    uint64_t cell[TD_MAX_RANK], position = nth_cell(self, cells, n, cell);
    uint64_t index = self->boxes ? self->owners[position] - 1 : position;
    struct td_tensor *piece = open_piece(self, index, err);
    if (!piece)
        return false;
    bool fits = piece->dtype == self->dtype && piece->shape.rank == rank;
    struct td_index_box part;
    for (size_t axis = 0; fits && axis < rank; axis++) {
        uint64_t start = cell_start(self, axis, cell[axis]), low = TD_MAX(start, wanted->corner[axis]);
        uint64_t end = cell_start(self, axis, cell[axis] + 1);
        part.corner[axis] = low - (self->boxes ? self->boxes[index * 2 * rank + axis] : start);
        part.lengths[axis] = TD_MIN(end, wanted->corner[axis] + wanted->lengths[axis]) - low;
        fits = part.corner[axis] + part.lengths[axis] <= piece->shape.dims[axis];
        out += (low - wanted->corner[axis]) * steps[axis] * self->dtype->size;
    }
    bool ok = fits ? td_tensor_read_box(piece, &part, steps, out, err)
                   : td_fail(err, "piece %" PRIu64 " of the tensor has the wrong dtype or shape", index);
    td_tensor_unref(piece);
    return ok;
}

static bool read_cells(struct pieces *self, uint64_t first, size_t count, void *out, struct td_error *err)
{
    uint64_t steps[TD_MAX_RANK];
    td_shape_steps(&self->shape, steps);
    for (uint64_t done = 0, taken; done < count; done += taken) {
        struct td_index_box wanted, cells;
        taken = td_shape_first_box(&self->shape, first + done, count - done, &wanted);
        for (uint64_t n = 0, all = cells_under(self, wanted.corner, wanted.lengths, &cells); n < all; n++)
            if (!td_job_poll(err) ||
                !read_cell(self, &cells, n, &wanted, steps, (uint8_t *)out + done * self->dtype->size, err))
                return false;
    }
    return true;
}

static uint64_t element_count(const struct pieces *self)
{
    uint64_t count = 0;
    td_shape_count(&self->shape, &count);
    return count;
}

static bool read_through_slab(struct pieces *self, uint64_t first, size_t count, uint8_t *out, struct td_error *err)
{
    size_t size = self->dtype->size, length = TD_MIN(SLAB_BYTES / size, element_count(self));
    if (!td_job_lock(&self->slab_lock, err))
        return false;
    if (!self->slab)
        self->slab = td_malloc(length * size);
    bool ok = true;
    for (uint64_t at = first, taken; ok && at < first + count; at += taken) {
        uint64_t number = at / length, start = number * length;
        ok = self->slab_number == number + 1 ||
             read_cells(self, start, TD_MIN(length, element_count(self) - start), self->slab, err);
        self->slab_number = ok ? number + 1 : 0;
        taken = TD_MIN(first + count, start + length) - at;
        memcpy(out + (at - first) * size, self->slab + (at - start) * size, taken * size);
    }
    pthread_mutex_unlock(&self->slab_lock);
    return ok;
}

/* How many cells lie side by side, and so are open at once in a row-major pass. */
static uint64_t cells_abreast(const struct pieces *self)
{
    uint64_t count = 1;
    for (size_t axis = 1; axis < self->shape.rank; axis++)
        count *= self->grid.dims[axis];
    return count;
}

static bool read_pieces(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    struct pieces *self = (struct pieces *)source;
    if (self->opener.sequential && count >= LONG_READ && cells_abreast(self) > KEPT_STREAMS &&
        !td_reads_are_nonblocking())
        return read_through_slab(self, first, count, out, err);
    return read_cells(self, first, count, out, err);
}

/* The elements of a regular grid, one whole chunk after another. */
struct chunk_order {
    struct td_source base;
    struct pieces *pieces;
};

/* Finds the chunk that holds that position, as a box in the tensor, and returns the position within it. */
static uint64_t find_chunk(const struct pieces *self, uint64_t position, struct td_index_box *chunk)
{
    uint64_t per_index = element_count(self);
    for (size_t axis = 0; axis < self->shape.rank; axis++) {
        per_index /= self->shape.dims[axis];
        chunk->corner[axis] = position / (per_index * self->chunk[axis]) * self->chunk[axis];
        chunk->lengths[axis] = TD_MIN(self->chunk[axis], self->shape.dims[axis] - chunk->corner[axis]);
        position -= chunk->corner[axis] * per_index;
        per_index *= chunk->lengths[axis];
    }
    return position;
}

static bool read_by_chunk(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    struct pieces *self = ((struct chunk_order *)source)->pieces;
    for (uint64_t done = 0, taken; done < count; done += taken) {
        struct td_index_box chunk, wanted, cells;
        struct td_shape shape = { self->shape.rank };
        uint64_t inside = find_chunk(self, first + done, &chunk), steps[TD_MAX_RANK], all = 0;
        memcpy(shape.dims, chunk.lengths, shape.rank * sizeof *shape.dims);
        td_shape_count(&shape, &all);
        td_shape_steps(&shape, steps);
        taken = td_shape_first_box(&shape, inside, TD_MIN(count - done, all - inside), &wanted);
        for (size_t axis = 0; axis < shape.rank; axis++)
            wanted.corner[axis] += chunk.corner[axis];
        cells_under(self, wanted.corner, wanted.lengths, &cells);
        if (!td_job_poll(err) ||
            !read_cell(self, &cells, 0, &wanted, steps, (uint8_t *)out + done * self->dtype->size, err))
            return false;
    }
    return true;
}

static void destroy_chunk_order(struct td_source *source)
{
    td_source_unref(&((struct chunk_order *)source)->pieces->base);
}

static struct td_source *reorder_by_chunk(struct td_source *source, uint64_t count)
{
    struct pieces *self = (struct pieces *)source;
    if (self->boxes || !source->sequential || count != element_count(self))
        return NULL;
    td_refs_add(&source->refs);
    struct td_source base = { .sequential = true, .read = read_by_chunk, .destroy = destroy_chunk_order };
    return &TD_NEW(struct chunk_order, base, self)->base;
}

static void destroy_pieces(struct td_source *source)
{
    struct pieces *self = (struct pieces *)source;
    for (size_t i = 0; i < KEPT_OPEN; i++)
        td_tensor_unref(self->open[i].tensor);
    for (size_t axis = 0; axis < self->shape.rank; axis++)
        free(self->cuts[axis]);
    free(self->slab);
    free(self->boxes);
    free(self->owners);
    if (self->opener.release)
        self->opener.release(self->opener.context);
}

static struct pieces *new_pieces(const struct td_dtype *dtype, const struct td_shape *shape,
                                 struct td_piece_opener opener)
{
    return TD_NEW(struct pieces,
                  { .sequential = opener.sequential,
                    .read = read_pieces,
                    .destroy = destroy_pieces,
                    .reorder = reorder_by_chunk },
                  opener, dtype, *shape, { shape->rank }, .lock = PTHREAD_MUTEX_INITIALIZER,
                  .slab_lock = PTHREAD_MUTEX_INITIALIZER);
}

static struct td_tensor *finish(struct pieces *self, bool ok, struct td_error *err)
{
    if (ok && (td_is_numeric(self->dtype) || td_fail(err, "only numbers can be read from pieces")))
        return td_tensor_new(self->dtype, &self->shape, &self->base);
    td_source_unref(&self->base);
    return NULL;
}

static int compare_cuts(const void *a, const void *b)
{
    return TD_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool cut_axis(struct pieces *self, size_t axis, size_t count, struct td_error *err)
{
    size_t rank = self->shape.rank, cells = 0;
    uint64_t length = self->shape.dims[axis], *cuts = self->cuts[axis] = td_calloc(2 * count + 2, sizeof *cuts);
    cuts[2 * count] = length;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *box = self->boxes + i * 2 * rank;
        if (!box[rank + axis])
            continue;
        if (box[axis] > length || box[rank + axis] > length - box[axis])
            return td_fail(err, "piece %zu lies outside the tensor", i);
        cuts[2 * i] = box[axis];
        cuts[2 * i + 1] = box[axis] + box[rank + axis];
    }
    qsort(cuts, 2 * count + 2, sizeof *cuts, compare_cuts);
    for (size_t i = 1; i < 2 * count + 2; i++)
        if (cuts[i] != cuts[cells])
            cuts[++cells] = cuts[i];
    self->grid.dims[axis] = cells;
    return true;
}

static bool assign_cells(struct pieces *self, size_t count, struct td_error *err)
{
    size_t rank = self->shape.rank;
    uint64_t unassigned, cell[TD_MAX_RANK];
    if (!td_shape_count(&self->grid, &unassigned) || unassigned > MOST_CELLS || count > MOST_CELLS)
        return td_fail(err, "the tensor's pieces cut it into more than %d parts", MOST_CELLS);
    self->owners = td_calloc(unassigned, sizeof *self->owners);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *box = self->boxes + i * 2 * rank;
        struct td_index_box cells;
        for (uint64_t n = 0, all = cells_under(self, box, box + rank, &cells); n < all; n++, unassigned--) {
            uint32_t *owner = &self->owners[nth_cell(self, &cells, n, cell)];
            if (*owner && memcmp(box, self->boxes + (*owner - 1) * 2 * rank, 2 * rank * sizeof *box) == 0)
                break;
            if (*owner)
                return td_fail(err, "pieces %" PRIu32 " and %zu of the tensor overlap", *owner - 1, i);
            *owner = i + 1;
        }
    }
    return !unassigned || td_fail(err, "a piece of the tensor is missing");
}

struct td_tensor *td_tensor_from_boxes(const struct td_dtype *dtype, const struct td_shape *shape,
                                       const uint64_t *boxes, size_t count, struct td_piece_opener opener,
                                       struct td_error *err)
{
    struct pieces *self = new_pieces(dtype, shape, opener);
    self->boxes = td_memdup(boxes, count * 2 * shape->rank * sizeof *boxes);
    bool ok = true;
    for (size_t axis = 0; ok && axis < shape->rank; axis++)
        ok = cut_axis(self, axis, count, err);
    return finish(self, ok && assign_cells(self, count, err), err);
}

struct td_tensor *td_tensor_from_chunks(const struct td_dtype *dtype, const struct td_shape *shape,
                                        const uint64_t *chunk, struct td_piece_opener opener, struct td_error *err)
{
    struct pieces *self = new_pieces(dtype, shape, opener);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        if (!chunk[axis] && shape->dims[axis])
            return finish(self, td_fail(err, "the tensor's chunks are empty"), err);
        self->chunk[axis] = TD_MAX(TD_MIN(chunk[axis], shape->dims[axis]), 1);
        self->grid.dims[axis] = TD_CEIL_DIV(shape->dims[axis], self->chunk[axis]);
    }
    return finish(self, true, err);
}

struct td_tensor *td_tensor_filled(const struct td_dtype *dtype, const struct td_shape *shape, const void *element)
{
    struct td_tensor *one = td_tensor_adopt(dtype, &(struct td_shape){ 0 }, td_memdup(element, dtype->size));
    struct td_tensor *filled = td_tensor_broadcast(one, shape);
    td_tensor_unref(one);
    return filled;
}
