/* Checking a CRC as the bytes are read, in any order and on any threads, so that none is read twice. */
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/io/bytes.h"

#include <libdeflate.h>
#include <zlib.h>

enum { MOST_RANGES = 4096, BLOCK = 64 << 10 };

struct range {
    uint64_t start, end;
    uint32_t crc;
};

struct crc_kind {
    td_crc_function *extend;
    uint32_t (*combine)(uint32_t left, struct range right);
};

static uint32_t combine_crc32(uint32_t left, struct range right)
{
    return crc32_combine(left, right.crc, (z_off_t)(right.end - right.start));
}

static const struct crc_kind CRC32 = { libdeflate_crc32, combine_crc32 };

/* Of two polynomials, modulo CRC-32C's. The top bit is the constant term. */
static uint32_t product(uint32_t a, uint32_t b)
{
    uint32_t sum = 0;
    for (; a; a <<= 1, b = b >> 1 ^ (b & 1 ? 0x82f63b78U : 0))
        sum ^= a >> 31 ? b : 0;
    return sum;
}

/* Each byte that follows multiplies the earlier checksum by x^8. zlib does this only for its own polynomial. */
static uint32_t combine_crc32c(uint32_t left, struct range right)
{
    uint32_t power = 1U << (31 - 8);
    for (uint64_t length = right.end - right.start; length; length >>= 1, power = product(power, power))
        left = length & 1 ? product(left, power) : left;
    return left ^ right.crc;
}

struct checked {
    struct td_bytes base;
    struct td_bytes *stored;
    struct crc_kind kind;
    uint32_t crc;
    uint64_t start, end;          /* what the reader is after */
    atomic_bool settled, failed;  /* once the comparison is made */
    pthread_mutex_t lock;         /* guards the next */
    TD_LIST(struct range) ranges; /* what has been read: in order, and with gaps between */
};

static bool join(struct crc_kind kind, struct range *left, struct range right)
{
    if (left->end != right.start)
        return false;
    left->crc = kind.combine(left->crc, right);
    left->end = right.end;
    return true;
}

/* Puts `added`, which overlaps no range, before the one at `at`. */
static void insert(struct checked *self, size_t at, struct range added)
{
    struct range *ranges = self->ranges.items;
    size_t after = self->ranges.count - at;
    bool joins_next = after && join(self->kind, &added, ranges[at]),
         joins_previous = at && join(self->kind, &ranges[at - 1], added);
    if (joins_next && joins_previous) {
        memmove(ranges + at, ranges + at + 1, (after - 1) * sizeof added);
        self->ranges.count--;
    } else if (joins_next) {
        ranges[at] = added;
    } else if (!joins_previous && self->ranges.count < MOST_RANGES) {
        TD_PUSH(self->ranges, added);
        memmove(self->ranges.items + at + 1, self->ranges.items + at, after * sizeof added);
        self->ranges.items[at] = added;
    }
}

/* Adds what is new of `read`, whose bytes are `data`. */
static void add_range(struct checked *self, struct range read, const uint8_t *data)
{
    for (uint64_t from = read.start; from < read.end;) {
        size_t at = TD_BISECT(i, 0, self->ranges.count, self->ranges.items[i].end <= from);
        struct range next = at < self->ranges.count ? self->ranges.items[at] : (struct range){ read.end, read.end };
        struct range gap = { from, TD_MIN(next.start, read.end), read.crc };
        if (gap.start < gap.end && (gap.start != read.start || gap.end != read.end))
            gap.crc = self->kind.extend(0, data + (from - read.start), gap.end - from);
        if (gap.start < gap.end)
            insert(self, at, gap);
        from = next.end;
    }
}

static bool extend_to(struct crc_kind kind, struct td_bytes *bytes, struct range *range, uint64_t end,
                      struct td_error *err)
{
    for (uint8_t block[BLOCK]; range->end < end;) {
        size_t length = TD_MIN(sizeof block, end - range->end);
        if (!td_job_poll(err) || !td_bytes_read(bytes, range->end, block, length, err))
            return false;
        range->crc = kind.extend(range->crc, block, length);
        range->end += length;
    }
    return true;
}

static bool fail_checksum(const struct td_bytes *bytes, struct td_error *err)
{
    return td_fail(err, "%s: the stored data fails its checksum", bytes->path);
}

bool td_bytes_verify(struct td_bytes *bytes, uint32_t crc, struct td_error *err)
{
    struct range all = { 0 };
    return extend_to(CRC32, bytes, &all, bytes->size, err) && (all.crc == crc || fail_checksum(bytes, err));
}

/* Reads what lies before and after `known`, and compares. */
static bool settle(struct checked *self, struct range known, struct td_error *err)
{
    struct range all = { 0 };
    if (!extend_to(self->kind, self->stored, &all, known.start, err))
        return false;
    join(self->kind, &all, known);
    if (!extend_to(self->kind, self->stored, &all, self->base.size, err))
        return false;
    self->failed = all.crc != self->crc;
    self->settled = true;
    return true;
}

static bool read_checked(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    struct checked *self = (struct checked *)bytes;
    if (!td_bytes_read(self->stored, offset, out, length, err))
        return false;
    if (length && !self->settled) {
        struct range read = { offset, offset + length, self->kind.extend(0, out, length) };
        pthread_mutex_lock(&self->lock);
        add_range(self, read, out);
        size_t at = TD_BISECT(i, 0, self->ranges.count, self->ranges.items[i].end < self->end);
        bool complete = at < self->ranges.count && self->ranges.items[at].start <= self->start;
        struct range known = complete ? self->ranges.items[at] : read;
        pthread_mutex_unlock(&self->lock);
        if (complete && !td_reads_are_nonblocking() && !settle(self, known, err))
            return false;
    }
    return !self->failed || fail_checksum(bytes, err);
}

static void destroy_checked(struct td_bytes *bytes)
{
    struct checked *self = (struct checked *)bytes;
    td_bytes_unref(self->stored);
    free(self->ranges.items);
}

static struct td_bytes *new_checked(struct td_bytes *stored, struct crc_kind kind, uint32_t crc, uint64_t offset,
                                    uint64_t length)
{
    struct checked *self = TD_NEW(struct checked, .stored = td_bytes_ref(stored), .kind = kind, .crc = crc,
                                  .start = offset, .end = offset + length, .lock = PTHREAD_MUTEX_INITIALIZER);
    self->base = (struct td_bytes){ .size = stored->size, .path = td_strdup(stored->path) };
    self->base.read = read_checked;
    self->base.destroy = destroy_checked;
    return &self->base;
}

struct td_bytes *td_bytes_checked(struct td_bytes *stored, uint32_t crc, uint64_t offset, uint64_t length)
{
    return new_checked(stored, CRC32, crc, offset, length);
}

struct td_bytes *td_bytes_checked_crc32c(struct td_bytes *stored, td_crc_function *crc32c, uint32_t crc,
                                         uint64_t offset, uint64_t length)
{
    return new_checked(stored, (struct crc_kind){ crc32c, combine_crc32c }, crc, offset, length);
}
