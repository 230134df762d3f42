/* A datum as a trace stores it. docs/trace-format.md has the layout. */
#pragma once

#include "core/base/error.h"
#include "core/tensor/stats.h"

enum trace_entry_flag {
    TRACE_HAS_SKETCH = 1,
    TRACE_UNSEEN = 2,
    TRACE_UNWRITTEN = 4,
    TRACE_CONSTANT = 8,
    TRACE_MAKES_NAN = 16,
    TRACE_MAKES_INF = 32,
    TRACE_OVERFLOW = 64,
};

/* The pointers lead into the bytes that were parsed. */
struct trace_entry {
    uint32_t site, size; /* the latter in bytes */
    uint16_t slot, flags, input_count;
    uint8_t dtype_code, holds; /* enum td_bad_kind */
    bool measured;
    int64_t time;
    uint64_t hash;
    const uint8_t *inputs, *sketch;
    size_t sketch_size;
    struct td_stats stats; /* without its dtype; `dims` points into `shape` */
    struct td_shape shape;
};

enum trace_input_kind {
    TRACE_FROM_DATA,
    TRACE_FROM_MUTATION,
    TRACE_FROM_SCALAR,
    TRACE_FROM_COLLECTIVE,
    TRACE_FROM_FORWARD,
    TRACE_FROM_UNKNOWN,
};

enum trace_input_flag { TRACE_SAME_OPERAND = 1, TRACE_PASSED_OVER = 2, TRACE_FROM_ITEM = 4 };

/* A datum within its process. */
struct trace_reference {
    uint32_t segment, position;
};

struct trace_input {
    uint8_t kind, holds, flags, slot;
    uint32_t site;
    union {
        struct trace_reference source;
        double scalar;
        struct {
            uint32_t number, part;
        } collective;
    };
};

/* Parses the entry that `bytes` begin with. */
bool td_trace_parse_entry(const uint8_t *bytes, size_t size, struct trace_entry *entry, struct td_error *err);
struct trace_input td_trace_input(const struct trace_entry *entry, size_t index);
