/* All that the screen knows, shared by the files of this folder. Only the terminal's thread touches it. */
#pragma once

#include "ui/curses/pane.h"
#include "ui/curses/picker.h"
#include "ui/curses/task.h"

enum { TD_TITLE, TD_MENU, TD_STATUS, TD_STRIPS };

struct td_queued_command {
    char *line;
    bool in_place;
};

/* Of a scroll bar. That of the list is also the divider, which moves if the first motion is sideways. */
struct td_drag {
    struct td_pane *pane; /* NULL while there is none */
    enum { TD_UNDECIDED, TD_SCROLLING, TD_DIVIDING } kind;
    int x, y;
    uint64_t top; /* of the pane before the press */
};

struct td_screen {
    struct td_context context; /* with the run and the selection; its page is filled in for each command */
    int width, height;
    size_t fixed_width; /* of --width, or 0 */

    struct td_pane list, output;
    struct td_pane *focus;
    struct td_drag drag;
    int list_width; /* where the user put the divider, or 0 */
    bool one_pane, shows_bits;
    bool previewing;  /* the output's page is in no history */
    bool preview_due; /* the selection has moved, and the output is yet to follow */
    bool relist_due;
    bool list_from_page;   /* a link led from the output to the list, so going back returns there */
    uint64_t page_version; /* of the dump, when a page that grows was last made */
    char *list_line;       /* the command that makes the list */
    TD_LIST(struct td_page_view) pages;
    size_t page_index;

    struct td_pattern *matches;
    struct td_pane *searched;
    uint64_t match_number;

    struct td_command_bar bar;
    struct td_picker picker;
    td_strings unsaved; /* typed commands that are not yet in the history file */
    bool saves_history;

    TD_LIST(struct td_queued_command) queue; /* commands that wait for their turn */
    struct td_task *tasks[TD_TASK_KINDS];
    TD_LIST(struct td_task *) abandoned; /* cancelled, and not yet ended */

    struct td_diagnosis verdict;
    bool touched;        /* a key was pressed, so the screen no longer moves by itself */
    bool answer_offered; /* it has moved to the fault, or is about to */
    bool has_verdict, diagnosed_whole, background_stopped;
    uint64_t diagnosed_version, reloads;
    uint64_t stops_shown; /* of the job under `debug` */

    char *message;
    unsigned message_style;
    bool interrupted; /* the last key was Ctrl-C, with nothing to cancel */
    bool quit;

    /* The lines around the panes as they were last drawn, for clicks on their links. */
    struct td_line strips[TD_STRIPS];
    struct td_box strip_boxes[TD_STRIPS], bar_box, pane_area;
};

/* geometry.c */
void td_screen_arrange(struct td_screen *s);
struct td_layout td_screen_layout(const struct td_screen *s, const struct td_pane *pane, bool wide);
bool td_screen_is_split(const struct td_screen *s);
void td_screen_move_divider(struct td_screen *s, int list_width);

/* draw.c, and the strips that title.c, menu.c and status.c make for it */
void td_screen_draw(struct td_screen *s);
void td_screen_title(const struct td_screen *s, struct td_line *line);
void td_screen_menu(const struct td_screen *s, struct td_line *line);
void td_screen_status(const struct td_screen *s, struct td_line *line);
void td_line_progress(struct td_line *line, const struct td_task *task, const char *otherwise);

/* selection.c */
void td_screen_select_row(struct td_screen *s);
void td_screen_select_subject(struct td_screen *s, const struct td_answer *answer);
void td_screen_show_list(struct td_screen *s, struct td_page page, bool asked_for);
/* "VERB" on the selected tensor or node, or NULL if there is none. The caller frees it. */
char *td_screen_on_tensor(const struct td_screen *s, const char *verb);
char *td_screen_on_node(const struct td_screen *s, const char *verb);

/* page_history.c */
void td_screen_open_page(struct td_screen *s, struct td_page page, bool in_place);
void td_screen_show_preview(struct td_screen *s, struct td_page page);
void td_screen_turn_page(struct td_screen *s, bool forward);
bool td_screen_can_turn(const struct td_screen *s, bool forward);
void td_screen_go_back(struct td_screen *s);
void td_screen_forget_matches(struct td_screen *s, const struct td_pane *pane);

/* task_schedule.c */
void td_screen_queue(struct td_screen *s, const char *line, bool in_place);
/* Collects the tasks that have ended and starts those that are due. */
void td_screen_run_tasks(struct td_screen *s);
/* Gives tasks that the user is waiting for a moment to end, so that quick ones never flicker. */
void td_screen_wait_briefly(struct td_screen *s, int milliseconds);
void td_screen_start(struct td_screen *s, struct td_task *task);
void td_screen_cancel(struct td_screen *s, enum td_task_kind kind);
void td_screen_lay_out_again(struct td_screen *s, struct td_layout layout, struct td_cursor cursor);

/* task_results.c */
void td_screen_take_result(struct td_screen *s, struct td_task *task);
TD_PRINTF(3) void td_screen_say(struct td_screen *s, unsigned style, const char *format, ...);

/* job.c */
void td_screen_follow_job(struct td_screen *s);
void td_screen_mark_breakpoints(const struct td_screen *s);

/* mouse.c */
void td_screen_handle_mouse(struct td_screen *s, const struct td_event *event);

/* events.c */
void td_screen_handle(struct td_screen *s, const struct td_event *event);
void td_screen_act(struct td_screen *s, enum td_action action);
