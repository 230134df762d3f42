/* A scrolling list over the panes from which one entry is picked: completions, the finder, or the history. */
#pragma once

#include "ui/curses/command_bar.h"
#include "ui/curses/input.h"
#include "ui/engine/complete.h"

struct td_picker {
    enum { TD_PICK_NOTHING, TD_PICK_COMPLETION, TD_PICK_NAME, TD_PICK_HISTORY } kind;
    struct td_command_bar query; /* a completion has none */
    TD_LIST(const char *) entries;
    size_t tensors; /* of the finder's entries, the first so many are series, by id; the others are nodes */
    struct td_completion completion;
    td_ids shown;
    size_t top;
    int64_t chosen; /* -1 for none */
    struct td_box box;
};

/* Completes the word before the bar's cursor as far as all candidates agree, and opens if there are several. */
void td_picker_complete(struct td_picker *picker, struct td_command_bar *bar, const struct td_context *context);
void td_picker_find(struct td_picker *picker, const struct td_context *context);
void td_picker_search_history(struct td_picker *picker, struct td_command_bar *bar);
void td_picker_close(struct td_picker *picker);

/* False if it closed and leaves the event to the screen. `*command`, if set, is the caller's to run and free. */
bool td_picker_handle(struct td_picker *picker, const struct td_event *event, struct td_command_bar *bar,
                      const struct td_context *context, char **command);
/* Draws at the bottom of `area`. */
void td_picker_draw(struct td_picker *picker, struct td_box area);
const char *td_picker_prompt(const struct td_picker *picker);
