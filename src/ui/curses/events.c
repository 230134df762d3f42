/* Keys, which become actions or commands. */
#include "core/base/text.h"
#include "core/live/session.h"
#include "format/listing.h"
#include "format/map_text.h"
#include "ui/curses/state.h"
#include "ui/curses/terminal.h"

#include <curses.h>

enum { DIVIDER_STEP = 4 };

static void queue_owned(struct td_screen *s, char *line)
{
    td_screen_queue(s, line, false);
    free(line);
}

static bool move_in_map(struct td_screen *s, enum td_map_move move)
{
    struct td_pane *pane = s->focus;
    if (td_pane_view(pane) != TD_VIEW_MAP)
        return false;
    td_pane_link(pane); /* settles which cell the cursor is on */
    char *line = td_map_text_command(pane->at.page.text, move, pane->at.page.cursor);
    td_screen_queue(s, line, move != TD_MAP_OPEN);
    if (!line && move == TD_MAP_OPEN)
        td_pane_gesture(pane, TD_TOGGLE_FOLD);
    free(line);
    return true;
}

static void open_selection(struct td_screen *s, enum td_gesture on_group)
{
    struct td_pane *pane = s->focus;
    const struct td_page *page = &pane->at.page;
    if (move_in_map(s, TD_MAP_OPEN))
        return;
    if (pane == &s->output) {
        const char *link = td_pane_link(pane);
        td_screen_queue(s,
                        link                                                                      ? link
                        : td_pane_view(pane) == TD_VIEW_TENSOR && page->cursor.flat != TD_NOWHERE ? "grid"
                                                                                                  : NULL,
                        false);
    } else if (page->text && td_listing_id(page->text, page->cursor.row) == TD_NO_ID) {
        td_pane_gesture(pane, on_group);
        td_screen_select_row(s);
    } else if (page->text) {
        td_screen_select_row(s);
        queue_owned(s, s->context.selected != TD_NO_ID ? td_screen_on_tensor(s, "print_tensor")
                                                       : td_screen_on_node(s, "node_info -a"));
    }
}

static void go_sideways(struct td_screen *s, bool right)
{
    struct td_pane *pane = s->focus;
    enum td_view view = td_pane_view(pane);
    bool by_stops = view == TD_VIEW_TENSOR || view == TD_VIEW_HEATMAP || view == TD_VIEW_MAP;
    if (by_stops && td_pane_step_sideways(pane, right))
        return;
    if ((!right || (!by_stops && view != TD_VIEW_LIST)) && td_pane_gesture(pane, right ? TD_GO_RIGHT : TD_GO_LEFT)) {
        if (pane == &s->list)
            td_screen_select_row(s);
    } else if (right && !by_stops && view != TD_VIEW_GRID) {
        open_selection(s, TD_GO_RIGHT);
    } else if (!right && view != TD_VIEW_LIST) {
        td_screen_go_back(s);
    }
}

static void interrupt(struct td_screen *s, bool again)
{
    bool busy = s->queue.count;
    while (s->queue.count)
        free(TD_POP(s->queue).line);
    for (int kind = TD_RUN_COMMAND; kind <= TD_READ_ROWS; kind++) {
        busy |= s->tasks[kind] != NULL;
        td_screen_cancel(s, kind);
    }
    if (!busy && s->tasks[TD_DIAGNOSE] && !td_dump_follows(s->context.dump) && s->list.at.page.answer &&
        s->list.at.page.answer->run.timeline->whole) {
        td_screen_cancel(s, TD_DIAGNOSE);
        td_screen_cancel(s, TD_MEASURE_ROWS);
        busy = s->background_stopped = true;
    }
    if (s->context.session && td_session_interrupt(s->context.session))
        return;
    s->quit = !busy && again;
    s->interrupted = !busy;
    td_screen_say(s, TD_PLAIN, busy ? "Cancelled" : "Press Ctrl-C again to quit");
}

static void regroup(struct td_screen *s)
{
    const struct td_listing *listing = s->list.at.page.text ? td_listing_of(s->list.at.page.text) : NULL;
    if (!listing)
        return;
    enum td_fold now = td_listing_fold(s->list.at.page.text), next = now ? TD_FOLD_NONE : TD_FOLD_SCOPE;
    if (now == TD_FOLD_SCOPE && td_listing_has_turns(listing))
        next = TD_FOLD_TURN;
    queue_owned(s, td_listing_command(listing, listing->sort, listing->reverse, next));
}

static void run_typed(struct td_screen *s, char *line)
{
    const char *command = *line == '/' ? line : td_clean_line(line); /* a pattern keeps its blanks */
    if (command) {
        td_command_bar_remember(&s->bar, command);
        if (s->saves_history)
            TD_PUSH(s->unsaved, td_strdup(command));
        td_screen_queue(s, command, false);
    }
    free(line);
}

static bool move_in_pane(struct td_screen *s, enum td_action action)
{
    static const enum td_gesture gestures[] = { TD_PREVIOUS_PLANE, TD_NEXT_PLANE, TD_NEXT_STEPPED_AXIS,
                                                TD_NEXT_ROW_AXIS, TD_NEXT_COLUMN_AXIS };
    struct td_pane *pane = s->focus;
    int64_t page = (int64_t)TD_MAX(td_pane_room(pane), 2) - 1;
    if (action == TD_DO_UP || action == TD_DO_DOWN)
        td_pane_step(pane, action == TD_DO_DOWN);
    else if (action == TD_DO_TOP || action == TD_DO_BOTTOM)
        td_pane_go_to_end(pane, action == TD_DO_BOTTOM);
    else if (action == TD_DO_PAGE_UP || action == TD_DO_PAGE_DOWN)
        td_pane_scroll(pane, action == TD_DO_PAGE_DOWN ? page : -page, true);
    else if (action == TD_DO_SCROLL_LEFT || action == TD_DO_SCROLL_RIGHT)
        td_pane_scroll_sideways(pane, (action == TD_DO_SCROLL_RIGHT ? 1 : -1) * TD_MAX(pane->box.width / 2, 1));
    else if (action == TD_DO_FOLD)
        td_pane_gesture(pane, TD_TOGGLE_FOLD);
    else if (action >= TD_DO_PREVIOUS_PLANE && action <= TD_DO_COLUMN_AXIS)
        td_pane_gesture(pane, gestures[action - TD_DO_PREVIOUS_PLANE]);
    else
        return false;
    if (pane == &s->list)
        td_screen_select_row(s);
    return true;
}

void td_screen_act(struct td_screen *s, enum td_action action)
{
    const struct td_answer *answer = s->focus->at.page.answer;
    if (answer && answer->command->steered && action <= TD_DO_OPEN) {
        td_screen_queue(s, answer->arrows[action], action != TD_DO_OPEN);
        return;
    }
    if (action >= TD_DO_ZOOM_OUT && action <= TD_DO_STEPS_OR_RANKS) {
        move_in_map(s, TD_MAP_ZOOM_OUT + (action - TD_DO_ZOOM_OUT));
        return;
    }
    if (move_in_pane(s, action))
        return;
    switch (action) {
    case TD_DO_LEFT:
    case TD_DO_RIGHT:
        go_sideways(s, action == TD_DO_RIGHT);
        break;
    case TD_DO_OPEN:
        open_selection(s, TD_TOGGLE_FOLD);
        break;
    case TD_DO_BACK:
        td_screen_go_back(s);
        break;
    case TD_DO_OTHER_PANE:
        s->focus = s->focus == &s->list ? &s->output : &s->list;
        break;
    case TD_DO_ONE_PANE:
        s->one_pane = !s->one_pane;
        break;
    case TD_DO_NARROW_LIST:
    case TD_DO_WIDEN_LIST:
        td_screen_move_divider(s, s->list.box.width + (action == TD_DO_WIDEN_LIST ? DIVIDER_STEP : -DIVIDER_STEP));
        break;
    case TD_DO_PREVIOUS_PAGE:
    case TD_DO_NEXT_PAGE:
        td_screen_turn_page(s, action == TD_DO_NEXT_PAGE);
        break;
    case TD_DO_GROUP:
        regroup(s);
        break;
    case TD_DO_BITS:
        s->shows_bits = !s->shows_bits;
        break;
    case TD_DO_FIND:
        td_picker_close(&s->picker);
        td_picker_find(&s->picker, &s->context);
        break;
    case TD_DO_INTERRUPT:
        interrupt(s, false);
        break;
    case TD_DO_REDRAW:
        clearok(curscr, true);
        break;
    case TD_DO_QUIT:
        s->quit = true;
        break;
    case TD_BAR_RUN:
        run_typed(s, td_command_bar_take(&s->bar));
        break;
    case TD_BAR_COMPLETE:
        td_picker_complete(&s->picker, &s->bar, &s->context);
        break;
    case TD_BAR_SEARCH_HISTORY:
        td_picker_search_history(&s->picker, &s->bar);
        break;
    default:
        td_command_bar_edit(&s->bar, action);
    }
}

static void handle_key(struct td_screen *s, const char *key, bool interrupted)
{
    const struct td_binding *binding =
        td_binding_for(key, td_pane_view(s->focus), s->bar.text.length, s->context.session);
    if (td_equal(key, "Ctrl-Z"))
        td_terminal_suspend();
    else if (binding && binding->action == TD_DO_INTERRUPT)
        interrupt(s, interrupted);
    else if (binding && binding->command)
        td_screen_queue(s, binding->command, false);
    else if (binding)
        td_screen_act(s, binding->action);
}

void td_screen_handle(struct td_screen *s, const struct td_event *event)
{
    bool interrupted = s->interrupted, from_history = s->picker.kind == TD_PICK_HISTORY;
    char *picked = NULL;
    if (!s->touched && s->tasks[TD_RUN_COMMAND] && s->answer_offered)
        td_screen_cancel(s, TD_RUN_COMMAND);
    s->touched = true;
    s->interrupted = false;
    free(s->message);
    s->message = NULL;
    if (s->picker.kind && td_picker_handle(&s->picker, event, &s->bar, &s->context, &picked)) {
        if (picked)
            (from_history ? run_typed : queue_owned)(s, picked);
    } else if (event->kind == TD_TEXT || event->kind == TD_PASTE) {
        td_command_bar_insert(&s->bar, event->kind == TD_TEXT ? event->key : event->text);
    } else if (event->kind == TD_KEY) {
        handle_key(s, event->key, interrupted);
    } else {
        td_screen_handle_mouse(s, event);
    }
}
