/* What config, filter and mouse share: storing a change, and listing what is stored. */
#pragma once

#include "ui/engine/execute.h"

struct td_setting_row {
    char *name, *value;
    const char *help;
};
typedef TD_LIST(struct td_setting_row) td_setting_list;

/* A change that cannot be stored gives a warning, and still holds until the program ends. */
void td_call_save(struct td_call *call, const char *key, const char *value);

RichTextLines *td_setting_list_text(const struct td_answer *answer, const struct td_layout *layout,
                                    struct td_error *err);
bool td_setting_list_json(const struct td_answer *answer, struct td_json *out, struct td_error *err);
void td_setting_list_release(void *result);

#define TD_SETTING_LIST_RESULT \
    .prose = true, .result_size = sizeof(td_setting_list), .text = td_setting_list_text, .json = td_setting_list_json, \
    .release = td_setting_list_release
