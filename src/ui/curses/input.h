/* From the terminal's bytes to events. Keys are decoded from their common forms, whatever TERM says. */
#pragma once

#include "core/base/buffer.h"

struct td_event {
    enum { TD_KEY, TD_TEXT, TD_PASTE, TD_CLICK, TD_DRAG, TD_WHEEL } kind;
    char key[32];     /* a name as in the table of bindings; for TD_TEXT the character */
    const char *text; /* of a paste, as one line; valid until the next event */
    int x, y;
    int dx, dy; /* of the wheel */
};

struct td_input {
    struct td_buffer pending, paste;
    bool pasting;
    double arrived; /* when the last bytes did */
};

/* Reads what is waiting. False if the terminal is gone. */
bool td_input_read(struct td_input *input);
/* False if there is no whole event. Unknown sequences are swallowed. */
bool td_input_next(struct td_input *input, struct td_event *event);
/* How long to wait before td_input_next() takes an unfinished sequence as it is; negative if there is none. */
int td_input_patience(const struct td_input *input);
void td_input_free(struct td_input *input);
