/* Protobuf's tags, varints and lengths, each checked against the message around it. */
#include "core/readers/protobuf/wire.h"

#include "core/base/byte_order.h"
#include "core/base/limits.h"

#include <inttypes.h>

/* Running past the end of the file means that it is cut short; past the end of a message, that it is corrupt. */
static bool fail_past_end(struct td_wire *wire, uint64_t length)
{
    struct td_window *window = wire->window;
    if (!window->failed && wire->end == window->bytes->size)
        window->failed = !td_bytes_holds(window->bytes, wire->at, length, window->err);
    return td_window_fail(window, "corrupt: the field at byte %" PRIu64 " runs past its message", wire->at);
}

uint64_t td_wire_long_varint(struct td_wire *wire)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (wire->at >= wire->end)
            return fail_past_end(wire, 1);
        uint8_t byte = td_window_byte(wire->window, wire->at++);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    return td_window_fail(wire->window, "corrupt: an endless number before byte %" PRIu64, wire->at);
}

bool td_wire_next(struct td_wire *wire, struct td_field *field)
{
    if (wire->at >= wire->end || wire->window->failed)
        return false;
    field->start = wire->at;
    uint64_t tag = td_wire_varint(wire), body_at = wire->at, length = 0;
    field->number = (uint32_t)(tag >> 3);
    field->type = tag & 7;
    field->value = 0;
    if (field->type == TD_VARINT) {
        field->value = td_wire_varint(wire);
    } else if (field->type == TD_DELIMITED) {
        length = field->value = td_wire_varint(wire);
        body_at = wire->at;
    } else if (field->type == TD_FIXED64 || field->type == TD_FIXED32) {
        length = field->type == TD_FIXED64 ? 8 : 4;
    } else {
        field->number = 0;
    }
    if (!field->number || tag > UINT32_MAX)
        return td_window_fail(wire->window, "corrupt: no protobuf field at byte %" PRIu64, field->start);
    if (length > wire->end - wire->at)
        return fail_past_end(wire, length);
    if (length && field->type != TD_DELIMITED)
        td_window_read(wire->window, wire->at, &field->value, length);
    wire->at += length;
    field->body = (struct td_wire){ wire->window, body_at, wire->at };
    return !wire->window->failed;
}

bool td_wire_find(struct td_wire wire, uint32_t number, struct td_wire *body)
{
    for (struct td_field field; td_wire_next(&wire, &field);)
        if (field.number == number && field.type == TD_DELIMITED) {
            *body = field.body;
            return true;
        }
    return false;
}

bool td_wire_name(struct td_wire body, char *out)
{
    uint64_t length = body.end - body.at;
    *out = '\0';
    if (length > TD_MAX_NAME)
        return td_window_fail(body.window, "a name of %" PRIu64 " bytes is past the limit of %d", length, TD_MAX_NAME);
    if (!td_window_read(body.window, body.at, out, length))
        return false;
    out[length] = '\0';
    return strlen(out) == length || td_window_fail(body.window, "corrupt: a name holds a NUL byte");
}

double td_wire_double(const struct td_field *field)
{
    return td_double_from_bits(field->value);
}
