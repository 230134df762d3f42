/* The answer of a command that points into the page before it. */
#pragma once

#include "ui/engine/execute.h"

struct td_page_position {
    struct td_page page; /* the one pointed into */
    struct td_line line; /* the row of the answer's hit */
};

/* Makes the answer a position, and takes a copy of the page before. */
bool td_page_position_begin(struct td_call *call, struct td_page_position *position);
/* Completes the answer from its hit. If none was found, the status is 1 and `missed` the message. */
bool td_page_position_finish(struct td_call *call, struct td_page_position *position, const char *missed);
/* Searches on from the page's last match, or from its start if `afresh`. */
bool td_page_position_search(struct td_call *call, struct td_page_position *position, const char *regex, bool afresh,
                             bool backward);

RichTextLines *td_page_position_text(const struct td_answer *answer, const struct td_layout *layout,
                                     struct td_error *err);
bool td_page_position_json(const struct td_answer *answer, struct td_json *json, struct td_error *err);
void td_page_position_release(void *result);

#define TD_PAGE_POSITION_RESULT \
    .result_size = sizeof(struct td_page_position), .text = td_page_position_text, .json = td_page_position_json, \
    .release = td_page_position_release
