/* Checking a CRC-32 as the bytes are read, in any order and on any threads, so that none is read twice. */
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

struct checked {
    struct td_bytes base;
    struct td_bytes *stored;
    uint32_t crc;
    uint64_t start, end;          /* what the reader is after */
    atomic_bool settled, failed;  /* once the comparison is made */
    pthread_mutex_t lock;         /* guards the next */
    TD_LIST(struct range) ranges; /* what has been read: in order, and with gaps between */
};

static bool join(struct range *left, struct range right)
{
    if (left->end != right.start)
        return false;
    left->crc = crc32_combine(left->crc, right.crc, (z_off_t)(right.end - right.start));
    left->end = right.end;
    return true;
}

/* Puts `added`, which overlaps no range, before the one at `at`. */
static void insert(struct checked *self, size_t at, struct range added)
{
    struct range *ranges = self->ranges.items;
    size_t after = self->ranges.count - at;
    bool joins_next = after && join(&added, ranges[at]), joins_previous = at && join(&ranges[at - 1], added);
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
            gap.crc = libdeflate_crc32(0, data + (from - read.start), gap.end - from);
        if (gap.start < gap.end)
            insert(self, at, gap);
        from = next.end;
    }
}

static bool extend_to(struct td_bytes *bytes, struct range *range, uint64_t end, struct td_error *err)
{
    for (uint8_t block[BLOCK]; range->end < end;) {
        size_t length = TD_MIN(sizeof block, end - range->end);
        if (!td_job_poll(err) || !td_bytes_read(bytes, range->end, block, length, err))
            return false;
        range->crc = libdeflate_crc32(range->crc, block, length);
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
    return extend_to(bytes, &all, bytes->size, err) && (all.crc == crc || fail_checksum(bytes, err));
}

/* Reads what lies before and after `known`, and compares. */
static bool settle(struct checked *self, struct range known, struct td_error *err)
{
    struct range all = { 0 };
    if (!extend_to(self->stored, &all, known.start, err))
        return false;
    join(&all, known);
    if (!extend_to(self->stored, &all, self->base.size, err))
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
        struct range read = { offset, offset + length, libdeflate_crc32(0, out, length) };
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

struct td_bytes *td_bytes_checked(struct td_bytes *stored, uint32_t crc, uint64_t offset, uint64_t length)
{
    struct checked *self = TD_NEW(struct checked, .stored = td_bytes_ref(stored), .crc = crc, .start = offset,
                                  .end = offset + length, .lock = PTHREAD_MUTEX_INITIALIZER);
    self->base = (struct td_bytes){ .size = stored->size, .path = td_strdup(stored->path) };
    self->base.read = read_checked;
    self->base.destroy = destroy_checked;
    return &self->base;
}
