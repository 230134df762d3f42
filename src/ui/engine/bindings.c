#include "ui/engine/bindings.h"

#include "core/base/text.h"

const char td_action_names[] = "up down left right open back top bottom page-up page-down scroll-left scroll-right "
                               "other-pane one-pane previous-page next-page fold group previous-plane next-plane "
                               "stepped-axis row-axis column-axis bits find interrupt redraw quit";

enum {
    LIST = 1 << TD_VIEW_LIST,
    TENSOR = 1 << TD_VIEW_TENSOR,
    GRID = 1 << TD_VIEW_GRID,
    HEATMAP = 1 << TD_VIEW_HEATMAP,
    TREE = 1 << TD_VIEW_TREE,
    WALK = 1 << TD_VIEW_WALK,
};

/* clang-format off */
const struct td_binding td_bindings[] = {
    { "Up",    TD_BAR_EMPTY, WALK,    TD_DO_UP,    NULL, "choose the previous neighbour" },
    { "Down",  TD_BAR_EMPTY, WALK,    TD_DO_DOWN,  NULL, "choose the next neighbour" },
    { "Left",  TD_BAR_EMPTY, WALK,    TD_DO_LEFT,  NULL, "go to the chosen input, or the first", "input" },
    { "Right", TD_BAR_EMPTY, WALK,    TD_DO_RIGHT, NULL, "go to the chosen recipient, or the first", "recipient" },
    { "Left",  TD_BAR_EMPTY, TREE,    TD_DO_LEFT,  NULL, "fold, or go to the parent", "fold" },
    { "Right", TD_BAR_EMPTY, TREE,    TD_DO_RIGHT, NULL, "unfold, or go to where a repeat is unfolded", "unfold" },
    { "Left",  TD_BAR_EMPTY, HEATMAP, TD_DO_LEFT,  NULL, "previous cell" },
    { "Right", TD_BAR_EMPTY, HEATMAP, TD_DO_RIGHT, NULL, "next cell" },
    { "Enter", TD_BAR_EMPTY, HEATMAP, TD_DO_OPEN,  NULL, "zoom in on the cell", "zoom" },
    { "Left",  TD_BAR_EMPTY, TENSOR | GRID, TD_DO_LEFT,  NULL, "previous element; from a line's first, go back" },
    { "Right", TD_BAR_EMPTY, TENSOR | GRID, TD_DO_RIGHT, NULL, "next element" },
    { "Left",  TD_BAR_EMPTY, LIST,    TD_DO_LEFT,  NULL, "fold the group" },
    { "Up",    TD_BAR_EMPTY, 0, TD_DO_UP,     NULL, "previous row, link or line of values" },
    { "Down",  TD_BAR_EMPTY, 0, TD_DO_DOWN,   NULL, "next row, link or line of values" },
    { "Right", TD_BAR_EMPTY, 0, TD_DO_RIGHT,  NULL, "open the selection" },
    { "Enter", TD_BAR_EMPTY, 0, TD_DO_OPEN,   NULL, "open the selection" },
    { "Left",  TD_BAR_EMPTY, 0, TD_DO_LEFT,   NULL, "go back" },
    { "Esc",   TD_BAR_EMPTY, 0, TD_DO_BACK,   NULL, "go back" },
    { "Home",  TD_BAR_EMPTY, 0, TD_DO_TOP,    NULL, "top of the pane" },
    { "End",   TD_BAR_EMPTY, 0, TD_DO_BOTTOM, NULL, "bottom of the pane" },

    { "F5", TD_ALWAYS, GRID, TD_DO_PREVIOUS_PLANE, NULL, "step back along the stepped axis" },
    { "F6", TD_ALWAYS, GRID, TD_DO_NEXT_PLANE,     NULL, "step on along the stepped axis", "step" },
    { "F7", TD_ALWAYS, GRID, TD_DO_STEPPED_AXIS,   NULL, "choose the axis to step along" },
    { "F8", TD_ALWAYS, GRID, TD_DO_ROW_AXIS,       NULL, "choose the axis of the rows", "rows" },
    { "F9", TD_ALWAYS, GRID, TD_DO_COLUMN_AXIS,    NULL, "choose the axis of the columns", "columns" },
    { "F7", TD_ALWAYS, TENSOR, .command = "@nan prev", .help = "previous NaN" },
    { "F8", TD_ALWAYS, TENSOR, .command = "@nan next", .help = "next NaN", .hint = "NaN" },
    { "F4", TD_ALWAYS, TENSOR | GRID, TD_DO_BITS,  NULL, "show or hide the element's raw bits", "bits" },
    { "F7", TD_ALWAYS, LIST, TD_DO_GROUP,          NULL, "fold the list by scope, by loop turn, or not at all", "fold" },
    { "F5", TD_ALWAYS, .command = "run --back", .help = "previous run" },
    { "F6", TD_ALWAYS, .command = "run",        .help = "next run" },

    { "F1",          TD_ALWAYS, .command = "keys", .help = "these keys", .hint = "help" },
    { "Tab",         TD_BAR_EMPTY, 0, TD_DO_OTHER_PANE, NULL, "the other pane", "pane" },
    { "F2",          TD_ALWAYS, 0, TD_DO_ONE_PANE,      NULL, "one pane or two" },
    { "PgUp",        TD_ALWAYS, 0, TD_DO_PAGE_UP,       NULL, "up a page" },
    { "PgDn",        TD_ALWAYS, 0, TD_DO_PAGE_DOWN,     NULL, "down a page" },
    { "Shift-Left",  TD_ALWAYS, 0, TD_DO_SCROLL_LEFT,   NULL, "scroll left" },
    { "Shift-Right", TD_ALWAYS, 0, TD_DO_SCROLL_RIGHT,  NULL, "scroll right" },
    { "Alt-Left",    TD_ALWAYS, 0, TD_DO_PREVIOUS_PAGE, NULL, "earlier page" },
    { "Alt-Right",   TD_ALWAYS, 0, TD_DO_NEXT_PAGE,     NULL, "later page" },
    { "/",           TD_BAR_EMPTY, .help = "start a search: type a pattern, then Enter", .hint = "search" },
    { "F3",          TD_ALWAYS, .command = "match next", .help = "next match" },
    { "Shift-F3",    TD_ALWAYS, .command = "match prev", .help = "previous match" },
    { "Ctrl-T",      TD_ALWAYS, 0, TD_DO_FIND,          NULL, "find a tensor or node by a few of its letters" },
    { "Ctrl-L",      TD_ALWAYS, 0, TD_DO_REDRAW,        NULL, "draw the screen again" },
    { "Ctrl-C",      TD_BAR_EMPTY, 0, TD_DO_INTERRUPT,  NULL, "cancel the running job; when idle, twice to quit" },
    { "Ctrl-D",      TD_BAR_EMPTY, 0, TD_DO_QUIT,       NULL, "quit" },
    { "F10",         TD_ALWAYS, 0, TD_DO_QUIT,          NULL, "quit", "quit" },

    { "Ctrl-P",           TD_ALWAYS,     0, TD_BAR_OLDER,          NULL, "older command" },
    { "Ctrl-N",           TD_ALWAYS,     0, TD_BAR_NEWER,          NULL, "newer command" },
    { "Ctrl-R",           TD_ALWAYS,     0, TD_BAR_SEARCH_HISTORY, NULL, "search the history" },
    { "Ctrl-Y",           TD_ALWAYS,     0, TD_BAR_PASTE,          NULL, "put back what was cut" },
    { "Enter",            TD_BAR_TYPING, 0, TD_BAR_RUN,            NULL, "run the command", "run" },
    { "Tab",              TD_BAR_TYPING, 0, TD_BAR_COMPLETE,       NULL, "complete a command, flag, name, filter or path", "complete" },
    { "Esc Ctrl-C",       TD_BAR_TYPING, 0, TD_BAR_CLEAR,          NULL, "clear the line", "clear" },
    { "Up",               TD_BAR_TYPING, 0, TD_BAR_OLDER,          NULL, "older command that starts like this" },
    { "Down",             TD_BAR_TYPING, 0, TD_BAR_NEWER,          NULL, "newer command that starts like this" },
    { "Left Ctrl-B",      TD_BAR_TYPING, 0, TD_BAR_LEFT,           NULL, "back a character" },
    { "Right Ctrl-F",     TD_BAR_TYPING, 0, TD_BAR_RIGHT,          NULL, "on a character" },
    { "Alt-b Ctrl-Left",  TD_BAR_TYPING, 0, TD_BAR_WORD_LEFT,      NULL, "back a word" },
    { "Alt-f Ctrl-Right", TD_BAR_TYPING, 0, TD_BAR_WORD_RIGHT,     NULL, "on a word" },
    { "Home Ctrl-A",      TD_BAR_TYPING, 0, TD_BAR_START,          NULL, "start of the line" },
    { "End Ctrl-E",       TD_BAR_TYPING, 0, TD_BAR_END,            NULL, "end of the line" },
    { "Backspace",        TD_BAR_TYPING, 0, TD_BAR_BACKSPACE,      NULL, "delete the character before" },
    { "Delete Ctrl-D",    TD_BAR_TYPING, 0, TD_BAR_DELETE,         NULL, "delete this character" },
    { "Ctrl-W Alt-Backspace", TD_BAR_TYPING, 0, TD_BAR_CUT_WORD,   NULL, "cut the word before" },
    { "Alt-d",            TD_BAR_TYPING, 0, TD_BAR_CUT_NEXT_WORD,  NULL, "cut the next word" },
    { "Ctrl-U",           TD_BAR_TYPING, 0, TD_BAR_CUT_START,      NULL, "cut to the start" },
    { "Ctrl-K",           TD_BAR_TYPING, 0, TD_BAR_CUT_END,        NULL, "cut to the end" },
    { NULL },
};
/* clang-format on */

const struct td_binding *td_binding_for(const char *key, enum td_view view, bool typing)
{
    for (const struct td_binding *row = td_bindings; row->keys; row++)
        if (td_word_in(key, row->keys) && row->when != (typing ? TD_BAR_EMPTY : TD_BAR_TYPING) &&
            (!row->views || row->views >> view & 1))
            return row;
    return NULL;
}

bool td_binding_applies(const struct td_binding *binding, enum td_view view)
{
    char *first = td_strndup(binding->keys, strcspn(binding->keys, " "));
    bool applies = td_binding_for(first, view, binding->when == TD_BAR_TYPING) == binding;
    free(first);
    return applies;
}

const char *td_view_name(enum td_view view)
{
    static const char *const names[] = { "text", "list", "tensor", "grid", "heatmap", "tree", "walk" };
    return names[view];
}
