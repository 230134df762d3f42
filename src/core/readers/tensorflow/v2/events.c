/* Parsing a DebugEvent into its fields. */
#include "core/readers/tensorflow/v2/events.h"

#include <math.h>

enum { WALL_TIME = 1 };

static const double LATEST_SECONDS = 1e12; /* so that differences in microseconds fit 64 bits */

bool td_tf2_parse_message(struct td_wire wire, struct tf2_message *message)
{
    message->whole = wire;
    for (size_t i = 0; i < TF2_FIELDS; i++) {
        message->text[i] = (struct td_wire){ wire.window, wire.at, wire.at };
        message->number[i] = 0;
    }
    for (struct td_field field; td_wire_next(&wire, &field);) {
        if (field.number < TF2_FIELDS && field.type == TD_DELIMITED)
            message->text[field.number] = field.body;
        else if (field.number < TF2_FIELDS)
            message->number[field.number] = field.value;
    }
    return !wire.window->failed;
}

bool td_tf2_microseconds(double seconds, int64_t *time)
{
    bool on_a_clock = seconds >= 0 && seconds < LATEST_SECONDS;
    *time = on_a_clock ? llround(seconds * 1e6) : 0;
    return on_a_clock;
}

bool td_tf2_parse_event(struct td_wire payload, struct tf2_event *event)
{
    struct td_wire body = { payload.window, payload.at, payload.at };
    double seconds = 0;
    event->kind = 0;
    for (struct td_field field; td_wire_next(&payload, &field);) {
        if (field.number == WALL_TIME && field.type == TD_FIXED64) {
            seconds = td_wire_double(&field);
        } else if (field.type == TD_DELIMITED && field.number <= TF2_DEVICE) {
            event->kind = field.number;
            body = field.body;
        }
    }
    if (!td_tf2_microseconds(seconds, &event->time))
        td_window_fail(payload.window, "corrupt: an event's time is out of range");
    return td_tf2_parse_message(body, &event->body);
}

bool td_tf2_next_text(struct td_wire *wire, uint32_t number, struct td_wire *text)
{
    if (!td_wire_find(*wire, number, text))
        return false;
    wire->at = text->end;
    return true;
}

bool td_tf2_parse_numbers(const struct tf2_message *message, uint32_t number, tf2_numbers *out)
{
    enum { MOST_NUMBERS = 1 << 20 };
    struct td_wire wire = message->whole;
    out->count = 0;
    for (struct td_field field; td_wire_next(&wire, &field);)
        while (field.number == number && tf2_length(field.body) && !wire.window->failed) {
            if (out->count == MOST_NUMBERS)
                return td_window_fail(wire.window, "an op's tensors are past the limit of %d", MOST_NUMBERS);
            TD_PUSH(*out, td_wire_varint(&field.body));
        }
    return !wire.window->failed;
}
