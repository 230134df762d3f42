/* The DebugEvent that each record holds, and what its tensors say in each mode. A fault is recorded in the window. */
#pragma once

#include "core/dump/reader.h"
#include "core/readers/protobuf/wire.h"

enum tf2_event_kind {
    TF2_METADATA = 3,
    TF2_SOURCE_FILE = 4,
    TF2_STACK_FRAME = 6,
    TF2_OP = 7,
    TF2_GRAPH = 8,
    TF2_EXECUTION = 9,
    TF2_TRACE = 10,
    TF2_DEVICE = 12,
};

enum { TF2_TRACE_GRAPH = 1, TF2_TRACE_OP, TF2_TRACE_SLOT, TF2_TRACE_MODE, TF2_TRACE_TENSOR, TF2_TRACE_DEVICE };
enum {
    TF2_EXECUTION_OP = 1,
    TF2_EXECUTION_OUTPUTS,
    TF2_EXECUTION_GRAPH,
    TF2_EXECUTION_INPUT_IDS,
    TF2_EXECUTION_OUTPUT_IDS,
    TF2_EXECUTION_MODE,
    TF2_EXECUTION_TENSORS,
    TF2_EXECUTION_STACK,
    TF2_EXECUTION_DEVICE_IDS,
};

enum tf2_mode {
    TF2_NO_TENSOR = 1,
    TF2_CURT_HEALTH,
    TF2_CONCISE_HEALTH,
    TF2_FULL_HEALTH,
    TF2_SHAPE,
    TF2_FULL_TENSOR = 7
};

enum { TF2_FIELDS = 10, TF2_SHAPE_DIMS = 6 /* the most that the mode SHAPE stores */ };

/* A message's fields by number. Of a repeated field it has the last; an absent one is zero or empty. */
struct tf2_message {
    struct td_wire whole, text[TF2_FIELDS];
    uint64_t number[TF2_FIELDS];
};

struct tf2_event {
    int64_t time; /* microseconds */
    uint32_t kind;
    struct tf2_message body;
};

typedef TD_LIST(uint64_t) tf2_numbers;

static inline uint64_t tf2_length(struct td_wire text)
{
    return text.end - text.at;
}

bool td_tf2_parse_message(struct td_wire wire, struct tf2_message *message);
/* False if no clock shows that time. */
bool td_tf2_microseconds(double seconds, int64_t *time);
bool td_tf2_parse_event(struct td_wire payload, struct tf2_event *event);
/* Steps `wire` past the next string or message with that number. */
bool td_tf2_next_text(struct td_wire *wire, uint32_t number, struct td_wire *text);
/* Replaces `out` by a repeated integer field. */
bool td_tf2_parse_numbers(const struct tf2_message *message, uint32_t number, tf2_numbers *out);

/* NULL for a mode that TensorFlow does not write. */
const char *td_tf2_mode_name(uint64_t mode);

/* Describes the record from the raw bytes of a summary, if the mode has one. False if they are none. */
bool td_tf2_read_summary(uint64_t mode, const void *bytes, size_t length, struct td_record *record);
/* How many bytes of a summary come before its counts of signs, if it has those. */
size_t td_tf2_fixed_length(uint64_t mode);
/* Reads those counts, for a summary of `finite` values, fewer than 2^32. False if they cannot be true. */
bool td_tf2_read_signs(const void *bytes, uint64_t finite, struct td_datum *repeat);
/* This and td_tf2_load_output() fill a zeroed record, as a reader's load() does. */
bool td_tf2_load_trace(const struct tf2_message *trace, struct td_record *record);

/* The outputs of an execution, in the order of their slots. */
struct tf2_outputs {
    const struct tf2_message *execution;
    uint64_t count, stored, slot;
    struct td_wire rest;
};
bool td_tf2_outputs_open(const struct tf2_message *execution, struct tf2_outputs *outputs);
/* Skips forward to `slot`, which is less than the count. */
bool td_tf2_load_output(struct tf2_outputs *outputs, uint64_t slot, struct td_record *record);
