#include "core/expr/radix.h"

#include "core/base/job.h"

enum { BUCKETS = 256, FEW = 48, BETWEEN_POLLS = 1 << 16 };

struct sorting {
    uint64_t *records;
    size_t width, steps;
    struct td_error *err;
};

static bool step(struct sorting *s)
{
    return ++s->steps % BETWEEN_POLLS || td_job_poll(s->err);
}

static void swap(const struct sorting *s, size_t a, size_t b)
{
    for (size_t word = 0; word < s->width; word++) {
        uint64_t kept = s->records[a * s->width + word];
        s->records[a * s->width + word] = s->records[b * s->width + word];
        s->records[b * s->width + word] = kept;
    }
}

static bool precedes(const struct sorting *s, size_t a, size_t b)
{
    const uint64_t *x = s->records + a * s->width, *y = s->records + b * s->width;
    return *x != *y ? *x < *y : x[s->width - 1] < y[s->width - 1];
}

/* Digit 0 is the highest byte of the first word. */
static size_t digit_of(const struct sorting *s, size_t record, size_t digit)
{
    return s->records[record * s->width + digit / 8] >> (56 - digit % 8 * 8) & (BUCKETS - 1);
}

static void insertion_sort(const struct sorting *s, size_t first, size_t end)
{
    for (size_t i = first + 1; i < end; i++)
        for (size_t at = i; at > first && precedes(s, at, at - 1); at--)
            swap(s, at, at - 1);
}

/* The records agree in all the digits before `digit`. */
static bool sort_from(struct sorting *s, size_t first, size_t end, size_t digit)
{
    if (end - first <= FEW)
        insertion_sort(s, first, end);
    if (end - first <= FEW || digit == 8 * s->width)
        return true;
    size_t next[BUCKETS], ends[BUCKETS] = { 0 };
    for (size_t i = first; i < end; i++) {
        ends[digit_of(s, i, digit)]++;
        if (!step(s))
            return false;
    }
    for (size_t bucket = 0, at = first; bucket < BUCKETS; bucket++) {
        next[bucket] = at;
        ends[bucket] = at += ends[bucket];
    }
    for (size_t bucket = 0, start = first; bucket < BUCKETS; start = ends[bucket++]) {
        while (next[bucket] < ends[bucket]) {
            size_t stray = next[bucket];
            swap(s, stray, next[digit_of(s, stray, digit)]++);
            if (!step(s))
                return false;
        }
        if (ends[bucket] - start > 1 && !sort_from(s, start, ends[bucket], digit + 1))
            return false;
    }
    return true;
}

bool expr_radix_sort(uint64_t *records, size_t count, size_t width, struct td_error *err)
{
    return sort_from(&(struct sorting){ records, width, 0, err }, 0, count, 0);
}
