/* What config, filter and mouse share: storing a change, and listing what is stored. */
#pragma once

#include "ui/engine/command.h"

struct td_stored {
    char *name, *value;
    const char *help;
};
typedef TD_LIST(struct td_stored) td_stored_list;

/* A change that cannot be stored gives a warning, and still holds until the program ends. */
void td_call_save(struct td_call *call, const char *key, const char *value);

RichTextLines *td_stored_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
bool td_stored_json(const struct td_answer *answer, struct td_json *out, struct td_error *err);
void td_stored_release(void *result);

#define TD_STORED_RESULT \
    .prose = true, .result_size = sizeof(td_stored_list), .text = td_stored_text, .json = td_stored_json, \
    .release = td_stored_release
