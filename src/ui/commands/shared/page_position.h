/* The answer of a command that points into the page before it. */
#pragma once

#include "ui/engine/command.h"

struct td_spot {
    struct td_page page; /* the one pointed into */
    struct td_line line; /* the row of the answer's hit */
};

/* Makes the answer a spot, and takes a copy of the page before. */
bool td_spot_begin(struct td_call *call, struct td_spot *spot);
/* Completes the answer from its hit. If none was found, the status is 1 and `missed` the message. */
bool td_spot_finish(struct td_call *call, struct td_spot *spot, const char *missed);
/* Searches on from the page's last match, or from its start if `afresh`. */
bool td_spot_search(struct td_call *call, struct td_spot *spot, const char *regex, bool afresh, bool backward);

RichTextLines *td_spot_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
bool td_spot_json(const struct td_answer *answer, struct td_json *json, struct td_error *err);
void td_spot_release(void *result);

#define TD_SPOT_RESULT \
    .result_size = sizeof(struct td_spot), .text = td_spot_text, .json = td_spot_json, .release = td_spot_release
