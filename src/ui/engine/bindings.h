/* What keys do. One table binds them, and also feeds the key help, the hint line and the man page. */
#pragma once

#include "format/rich_text.h"

enum td_action {
    TD_DO_NOTHING,
    TD_DO_UP,
    TD_DO_DOWN,
    TD_DO_LEFT,
    TD_DO_RIGHT,
    TD_DO_OPEN,
    TD_DO_BACK,
    TD_DO_TOP,
    TD_DO_BOTTOM,
    TD_DO_PAGE_UP,
    TD_DO_PAGE_DOWN,
    TD_DO_SCROLL_LEFT,
    TD_DO_SCROLL_RIGHT,
    TD_DO_OTHER_PANE,
    TD_DO_ONE_PANE,
    TD_DO_PREVIOUS_PAGE,
    TD_DO_NEXT_PAGE,
    TD_DO_FOLD,
    TD_DO_GROUP,
    TD_DO_PREVIOUS_PLANE,
    TD_DO_NEXT_PLANE,
    TD_DO_STEPPED_AXIS,
    TD_DO_ROW_AXIS,
    TD_DO_COLUMN_AXIS,
    TD_DO_BITS,
    TD_DO_FIND,
    TD_DO_INTERRUPT,
    TD_DO_REDRAW,
    TD_DO_QUIT,
    TD_DO_NARROW_LIST,
    TD_DO_WIDEN_LIST,
    TD_DO_ZOOM_OUT, /* from here on in the order of enum td_map_move */
    TD_DO_ZOOM_IN,
    TD_DO_EARLIER_STEPS,
    TD_DO_LATER_STEPS,
    TD_DO_NEXT_QUANTITY,
    TD_DO_STEPS_OR_RANKS,
    /* In the command bar: */
    TD_BAR_RUN,
    TD_BAR_COMPLETE,
    TD_BAR_CLEAR,
    TD_BAR_OLDER,
    TD_BAR_NEWER,
    TD_BAR_SEARCH_HISTORY,
    TD_BAR_LEFT,
    TD_BAR_RIGHT,
    TD_BAR_WORD_LEFT,
    TD_BAR_WORD_RIGHT,
    TD_BAR_START,
    TD_BAR_END,
    TD_BAR_BACKSPACE,
    TD_BAR_DELETE,
    TD_BAR_CUT_WORD,
    TD_BAR_CUT_NEXT_WORD,
    TD_BAR_CUT_START,
    TD_BAR_CUT_END,
    TD_BAR_PASTE,
};

enum td_when { TD_ALWAYS, TD_BAR_EMPTY, TD_BAR_TYPING };

struct td_binding {
    const char *keys; /* names, separated by spaces */
    enum td_when when;
    unsigned views; /* a bit for each enum td_view; 0 is all */
    enum td_action action;
    const char *command; /* run in place of an action */
    const char *help;
    const char *hint; /* its word on the hint line, if it earns a place there */
    bool for_job;     /* it applies only under `debug` */
};

extern const struct td_binding td_bindings[]; /* ends with NULL keys; the first row that applies wins */

const struct td_binding *td_binding_for(const char *key, enum td_view view, bool typing, bool has_job);
/* Whether the row is what one of its keys does in that view. */
bool td_binding_applies(const struct td_binding *binding, enum td_view view, bool has_job);
const char *td_view_name(enum td_view view);

/* The names that `press` takes, separated by spaces, in the order of enum td_action from TD_DO_UP. */
extern const char td_action_names[];
