/* Deciding which errands are due, and collecting those that have ended. */
#include "core/base/text.h"
#include "format/listing.h"
#include "format/plots.h"
#include "ui/curses/state.h"
#include "ui/curses/terminal.h"

enum { MOST_ORDERS = 256 };

void td_screen_cancel(struct td_screen *s, enum td_errand_kind kind)
{
    if (!s->errands[kind])
        return;
    td_job_cancel(s->errands[kind]->job);
    TD_PUSH(s->abandoned, s->errands[kind]);
    s->errands[kind] = NULL;
}

void td_screen_start(struct td_screen *s, struct td_errand *errand)
{
    td_screen_cancel(s, errand->kind);
    s->errands[errand->kind] = errand;
    td_errand_start(errand, td_terminal_wake_fd());
}

void td_screen_order(struct td_screen *s, const char *line, bool in_place)
{
    if (line && s->orders.count < MOST_ORDERS)
        TD_PUSH(s->orders, (struct td_queued){ td_strdup(line), in_place });
}

/* Takes over `line`. `pane` is the one whose page the command may act on, or NULL. */
static struct td_errand *command_errand(struct td_screen *s, enum td_errand_kind kind, char *line,
                                        const struct td_pane *pane)
{
    struct td_context context = s->context;
    context.layout = td_screen_layout(s, &s->output, false);
    context.view = td_pane_view(s->focus);
    if (pane) {
        context.page = pane->at.page;
        context.page.cursor.flat = pane->at.element;
    }
    struct td_errand *errand = td_errand_new(kind, &context);
    errand->line = line;
    errand->on_list = pane == &s->list;
    errand->wide_layout = td_screen_layout(s, &s->output, true);
    errand->list_layout = td_screen_layout(s, &s->list, false);
    return errand;
}

static bool acts_on_text(const char *line)
{
    return *line == '/' || td_starts(line, "match") || td_starts(line, "copy");
}

static void start_next_order(struct td_screen *s)
{
    if (!s->orders.count || s->errands[TD_RUN_COMMAND] || s->errands[TD_LAY_OUT_AGAIN])
        return;
    struct td_queued order = s->orders.items[0];
    const char *line = td_skip_blanks(order.line + (*order.line == ':'));
    bool stale = s->errands[TD_PREVIEW] || s->preview_due;
    if (stale && (acts_on_text(line) || *line == '@'))
        return;
    memmove(s->orders.items, s->orders.items + 1, --s->orders.count * sizeof order);
    bool continues = td_equal(line, "/") || td_starts(line, "match");
    td_pane_link(&s->output); /* settles which element the cursor is on, if it has moved since it was drawn */
    const struct td_pane *pane = continues && s->searched ? s->searched
                                 : acts_on_text(line)     ? s->focus
                                 : stale                  ? NULL
                                                          : &s->output;
    struct td_errand *errand = command_errand(s, TD_RUN_COMMAND, order.line, pane);
    errand->in_place = order.in_place;
    td_screen_start(s, errand);
}

static void start_preview(struct td_screen *s)
{
    if (!s->preview_due)
        return;
    s->preview_due = false;
    char *line = s->context.selected != TD_NO_ID ? td_screen_on_tensor(s, "pt") : td_screen_on_node(s, "ni -a");
    if (!line)
        return;
    struct td_errand *errand = command_errand(s, TD_PREVIEW, line, NULL);
    errand->context.partial = true;
    td_screen_start(s, errand);
}

static void start_relisting(struct td_screen *s)
{
    struct td_run now;
    const struct td_answer *listed = s->list.at.page.answer;
    if (s->errands[TD_RELIST] || s->errands[TD_RUN_COMMAND] || !td_dump_peek_run(s->context.dump, s->context.run, &now))
        return;
    if (s->relist_due || (listed && listed->run.timeline != now.timeline && !s->background_stopped)) {
        struct td_errand *errand = command_errand(s, TD_RELIST, td_strdup(s->list_line), NULL);
        errand->context.partial = true;
        td_screen_start(s, errand);
    }
    s->relist_due = false;
    td_timeline_unref(now.timeline);
}

void td_screen_lay_out_again(struct td_screen *s, struct td_layout layout, struct td_cursor cursor)
{
    struct td_errand *errand = td_errand_new(TD_LAY_OUT_AGAIN, &s->context);
    errand->page = td_page_of(td_answer_ref(s->output.at.page.answer), &layout);
    errand->page.cursor = cursor;
    td_screen_start(s, errand);
}

static void fit_panes(struct td_screen *s)
{
    struct td_page *list = &s->list.at.page, *page = &s->output.at.page;
    struct td_layout wanted = td_screen_layout(s, &s->list, false);
    if (list->text && list->layout.width != wanted.width) {
        list->layout = wanted;
        td_pane_replace_text(&s->list, td_listing_resize(list->text, wanted.width), list->cursor);
    }
    if (!page->text || !page->answer || !s->output.box.width || s->errands[TD_LAY_OUT_AGAIN])
        return;
    enum td_view view = page->text->view;
    wanted = td_screen_layout(s, &s->output, !td_screen_is_split(s));
    wanted.whole = page->layout.whole;
    if (page->layout.width == wanted.width &&
        (page->layout.height == wanted.height || (view != TD_VIEW_HEATMAP && view != TD_VIEW_WALK)))
        return;
    page->layout = wanted; /* also if it fails, or it would be tried for ever */
    if (view == TD_VIEW_GRID)
        td_pane_replace_text(&s->output, td_grid_resize(page->text, &wanted, page->cursor.flat), page->cursor);
    else if (view != TD_VIEW_TREE)
        td_screen_lay_out_again(s, wanted, page->cursor);
}

static void start_reading_rows(struct td_screen *s)
{
    struct td_context context = s->context;
    if (!s->output.starved || s->errands[TD_READ_ROWS] || !s->output.at.page.text)
        return;
    context.page = s->output.at.page;
    struct td_errand *errand = td_errand_new(TD_READ_ROWS, &context);
    errand->first_row = s->output.at.top;
    errand->end_row = errand->first_row + td_pane_room(&s->output);
    s->output.starved = false;
    td_screen_start(s, errand);
}

static void start_measuring_rows(struct td_screen *s)
{
    const RichTextLines *text = s->list.at.page.text;
    td_ids ids = { 0 };
    if (!text || td_listing_of(text)->graph || s->errands[TD_MEASURE_ROWS] || s->background_stopped)
        return;
    for (uint64_t row = s->list.at.top; row <= s->list.at.top + td_pane_room(&s->list); row++) {
        td_id id = td_listing_id(text, row);
        if (id != TD_NO_ID && td_datum(s->context.dump, id)->health == TD_UNCHECKED)
            TD_PUSH(ids, id);
    }
    if (!ids.count)
        return;
    struct td_errand *errand = td_errand_new(TD_MEASURE_ROWS, &s->context);
    errand->ids = ids;
    td_screen_start(s, errand);
}

/* First only as far as the fault, so that the title names it early; then the rest, for its damage. */
static void start_judging(struct td_screen *s)
{
    struct td_dump *dump = s->context.dump;
    bool grew = td_dump_follows(dump) && (s->judged_version != td_dump_version(dump) || s->verdict.unwritten);
    if (s->errands[TD_JUDGE] || s->background_stopped || (s->judged_whole && (!grew || s->errands[TD_FOLLOW])))
        return;
    struct td_errand *errand = td_errand_new(TD_JUDGE, &s->context);
    errand->whole = s->has_verdict;
    s->judged_version = td_dump_version(dump);
    td_screen_start(s, errand);
}

static void start_chores(struct td_screen *s)
{
    if (td_dump_follows(s->context.dump) && !s->errands[TD_FOLLOW])
        td_screen_start(s, td_errand_new(TD_FOLLOW, &s->context));
    if (s->unsaved.count && !s->errands[TD_SAVE_HISTORY]) {
        struct td_errand *errand = td_errand_new(TD_SAVE_HISTORY, &s->context);
        errand->lines = s->unsaved;
        s->unsaved = (td_strings){ 0 };
        td_screen_start(s, errand);
    }
}

static void collect(struct td_screen *s)
{
    for (size_t i = s->abandoned.count; i--;)
        if (td_job_wait(s->abandoned.items[i]->job, 0)) {
            td_errand_free(s->abandoned.items[i]);
            s->abandoned.items[i] = s->abandoned.items[--s->abandoned.count];
        }
    for (int kind = 0; kind < TD_ERRAND_KINDS; kind++) {
        struct td_errand *errand = s->errands[kind];
        if (!errand || !td_job_wait(errand->job, 0))
            continue;
        s->errands[kind] = NULL;
        td_screen_take_result(s, errand);
        td_errand_free(errand);
    }
}

void td_screen_work(struct td_screen *s)
{
    td_screen_arrange(s);
    collect(s);
    td_screen_arrange(s);
    fit_panes(s);
    start_preview(s);
    start_next_order(s);
    start_relisting(s);
    start_reading_rows(s);
    start_measuring_rows(s);
    start_judging(s);
    start_chores(s);
}

void td_screen_linger(struct td_screen *s, int milliseconds)
{
    double deadline = td_now() + milliseconds / 1000.0;
    for (int kind = TD_RUN_COMMAND; kind <= TD_MEASURE_ROWS; kind++) {
        const struct td_errand *errand = s->errands[kind];
        int left = (int)((TD_MIN(deadline, errand ? errand->started + milliseconds / 1000.0 : 0) - td_now()) * 1000);
        if (errand && left > 0 && td_job_wait(errand->job, left)) {
            td_screen_work(s);
            kind = TD_RUN_COMMAND - 1;
        }
    }
}
