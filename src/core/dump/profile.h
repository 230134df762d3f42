/* How long each op took, in the formats that record it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct td_dump;

/* One op's times, in microseconds. The strings belong to the dump. */
struct td_timing {
    const char *device, *node, *op;
    int64_t start, op_time, exec_time;
};
const struct td_timing *td_dump_profile(const struct td_dump *dump, size_t *count);
