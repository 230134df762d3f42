/* Walking protobuf's wire format in place, to find where a tensor's bytes lie without copying them. */
#pragma once

#include "core/io/bytes.h"

/* The bytes [at, end) of a message. A fault is recorded in the window, and ends every walk over it. */
struct td_wire {
    struct td_window *window;
    uint64_t at, end;
};

enum td_wire_type { TD_VARINT = 0, TD_FIXED64 = 1, TD_DELIMITED = 2, TD_FIXED32 = 5 };

struct td_field {
    uint32_t number;
    enum td_wire_type type;
    uint64_t start;      /* of its tag */
    uint64_t value;      /* a number's bits, or the length of a delimited field */
    struct td_wire body; /* the bytes of the value, without tag or length */
};

/* The slow path of td_wire_varint(). */
uint64_t td_wire_long_varint(struct td_wire *wire);

static inline uint64_t td_wire_varint(struct td_wire *wire)
{
    uint8_t byte = wire->at < wire->end ? td_window_byte(wire->window, wire->at) : 0x80;
    if (byte & 0x80)
        return td_wire_long_varint(wire);
    wire->at++;
    return byte;
}

/* The message's bytes if the window holds them all, else NULL. */
static inline const uint8_t *td_wire_in_view(const struct td_wire *wire)
{
    return td_window_view(wire->window, wire->at, wire->end - wire->at);
}

/* False at the end of the message, and on a fault. */
bool td_wire_next(struct td_wire *wire, struct td_field *field);
/* The first delimited field with that number. */
bool td_wire_find(struct td_wire wire, uint32_t number, struct td_wire *body);
/* Copies a string into `out`, which has room for TD_MAX_NAME + 1 bytes. A longer one, or one with a NUL, is a fault. */
bool td_wire_name(struct td_wire body, char *out);
/* The value of a TD_FIXED64 field. */
double td_wire_double(const struct td_field *field);
