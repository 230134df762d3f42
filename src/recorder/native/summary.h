/* What the recorder calls through ctypes: a tensor in memory, summarised as docs/trace-format.md lays a datum out from
 * its dtype on. tensordbg/native.py mirrors this file. Nothing here allocates. */
#pragma once

#include "core/base/limits.h"
#include "recorder/native/lanes.h"

enum { TD_LONGEST_SUMMARY = 1024, TD_INPUT_SIZE = 16, TD_MOST_INPUT_BYTES = 1 << 16 };

struct __attribute__((packed)) td_datum_head {
    uint32_t site;
    uint16_t slot, flags, inputs;
    uint64_t microseconds;
};

/* An op's output. Its first TD_INPUT_SIZE bytes are its entry among the inputs of other datums. */
struct td_output {
    uint8_t kind, health, flags, slot;
    uint32_t site, segment, position;
    const void *data;
    uint64_t started; /* the trace, in nanoseconds of the monotonic clock */
    uint64_t input_bytes;
};

struct td_layout {
    const struct td_dtype *dtype;
    uint32_t code, rank; /* `code` is the trace's number for the dtype */
    struct {
        int64_t length, stride; /* in elements */
    } axes[];
};

struct td_measures {
    struct td_tally tally;
    uint64_t hash;
    float sketch[TD_SKETCH_SIZE];
};

/* NULL unless it is the NumPy name of a numeric dtype. */
TD_EXPORT const struct td_dtype *td_summary_dtype(const char *name);
/* These two write at most TD_LONGEST_SUMMARY bytes, and return how many. The rank is at most TD_MAX_RANK. */
TD_EXPORT int td_summarise(const struct td_layout *layout, const void *data, uint8_t *out);
/* `measures` is NULL for a tensor that was not measured. */
TD_EXPORT int td_summary_encode(const struct td_layout *layout, const struct td_measures *measures, uint8_t *out);
/* A whole datum: head, inputs and summary. Returns its length, or 0 if the tensor is bad or NULL, or if there
 * are more than TD_MOST_INPUT_BYTES. */
TD_EXPORT int td_summarise_output(const struct td_layout *layout, const struct td_output *output, const void *inputs,
                                  uint8_t *out);
/* Whole datums without inputs or sketches, each after a copy of `head` with its site. -1 if a tensor is bad or NULL. */
TD_EXPORT int td_summarise_all(int count, const uint32_t *sites, const struct td_layout *const *layouts,
                               const void *const *data, const struct td_datum_head *head, uint8_t *out);
/* Only the health: 1 NaN, 2 -inf, 4 +inf. */
TD_EXPORT int td_summary_health(const struct td_layout *layout, const void *data);
TD_EXPORT uint32_t td_summary_checksum(const void *bytes, size_t length);
