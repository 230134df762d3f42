/* A page: an answer laid out as text, and written as plain text, coloured text or JSON. */
#pragma once

#include "ui/engine/command.h"

/* An answer as it is laid out, and the reader's place in it. A copy is made with td_page_copy(). */
struct td_page {
    struct td_answer *answer;
    RichTextLines *text; /* NULL until it is needed */
    struct td_layout layout;
    struct td_cursor cursor;
    struct td_hit hit; /* the match that the next search starts from */
};

struct td_page td_page_of(struct td_answer *answer, const struct td_layout *layout);
/* Makes the page's text unless it has one. */
bool td_page_lay_out(struct td_page *page, struct td_error *err);
struct td_page td_page_copy(const struct td_page *page);
void td_page_free(struct td_page *page);
/* Writes the text, with ANSI colours if `colour`, or one line of JSON. */
bool td_page_write(struct td_page *page, bool json, bool colour, struct td_output *output, struct td_error *err);
