/* The selection, and the list that shows it. It is an id, so it stays put while the list changes. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/listing.h"
#include "ui/curses/state.h"

static void select_datum(struct td_screen *s, td_id id)
{
    struct td_timeline *timeline = td_datum_timeline(s->context.dump, id);
    s->context.selected = id;
    s->context.selected_node = td_timeline_node(timeline, td_datum(s->context.dump, id)->series);
    td_timeline_unref(timeline);
}

void td_screen_select_row(struct td_screen *s)
{
    const RichTextLines *text = s->list.at.page.text;
    td_id id = text ? td_listing_sample(text, s->list.at.page.cursor.row) : TD_NO_ID;
    if (id == TD_NO_ID)
        return;
    const struct td_graph *graph = td_listing_of(text)->graph;
    s->preview_due |= graph ? graph->nodes.items[id] != s->context.selected_node : id != s->context.selected;
    if (graph)
        s->context.selected_node = graph->nodes.items[id];
    else
        select_datum(s, id);
}

static bool reveal_selection(struct td_screen *s)
{
    const RichTextLines *text = s->list.at.page.text;
    const struct td_node *node = s->context.selected_node;
    struct td_cursor cursor = { 0, TD_NOWHERE };
    td_id id = text && td_listing_of(text)->graph && node ? node->index : s->context.selected;
    bool is_fault = s->has_verdict && id == s->verdict.origin.id;
    RichTextLines *revealed = text ? td_listing_reveal(text, id, is_fault, &cursor.row) : NULL;
    if (!revealed)
        return false;
    rich_text_unref(s->list.at.page.text);
    s->list.at.page.text = revealed;
    td_pane_go_to(&s->list, cursor, true);
    return true;
}

void td_screen_select_subject(struct td_screen *s, const struct td_answer *answer)
{
    if (answer->subject == TD_NO_ID && !answer->node)
        return;
    s->context.selected = TD_NO_ID;
    s->context.selected_node = answer->node;
    if (answer->subject != TD_NO_ID)
        select_datum(s, answer->subject);
    if (reveal_selection(s) || answer->subject == TD_NO_ID)
        return;
    const struct td_datum *subject = td_datum(answer->dump, answer->subject);
    if (subject->run == s->context.run && subject->series->place->rank == s->context.rank)
        return;
    s->context.rank = subject->series->place->rank;
    s->context.run = subject->run;
    s->context.moved = s->relist_due = true;
}

/* In another run or rank, or after its file was saved again, the same tensor at the same turn. */
static void carry_selection(struct td_screen *s, const struct td_run *run)
{
    const struct td_datum *old =
        s->context.selected == TD_NO_ID ? NULL : td_datum(s->context.dump, s->context.selected);
    bool elsewhere = old && (old->run != run->number || old->series->place->rank != run->timeline->rank ||
                             td_datum_is_replaced(s->context.dump, s->context.selected));
    const struct td_series *series =
        elsewhere ? td_series_in_rank(s->context.dump, old->series, run->timeline->rank) : NULL;
    struct td_span_ids dumps =
        series ? td_timeline_dumps_in_run(run->timeline, series, run->number) : (struct td_span_ids){ 0 };
    if (!dumps.count)
        return;
    struct td_timeline *timeline = td_datum_timeline(s->context.dump, s->context.selected);
    struct td_span_ids before = td_timeline_dumps_in_run(timeline, old->series, old->run);
    uint32_t turn = before.count ? old->number - td_datum(s->context.dump, *before.ids)->number : 0;
    td_timeline_unref(timeline);
    select_datum(s, dumps.ids[TD_MIN(turn, dumps.count - 1)]);
}

/* The first row, or the tensor or the closed group that it leads down to. */
static void select_first(struct td_screen *s)
{
    const RichTextLines *text = s->list.at.page.text;
    uint64_t row = 1;
    while (row + 1 < text->rows && td_listing_sample(text, row) == td_listing_sample(text, row + 1))
        row++;
    s->list.at.top = 0;
    td_pane_go_to(&s->list, (struct td_cursor){ row, TD_NOWHERE }, false);
    td_screen_select_row(s);
}

/* Shows the page with the folds of the list before it if that had the same filters, and after a move to another run
 * with its order too. Returns the row of the group that the cursor was on, or 0. */
static uint64_t replace_list(struct td_screen *s, struct td_page page)
{
    const struct td_page *old = &s->list.at.page;
    const struct td_listing *listing = td_listing_of(page.text);
    struct td_cursor cursor = old->cursor;
    const struct td_listing *before = old->text ? td_listing_of(old->text) : NULL;
    bool same_filters = before && td_equal(before->base_line, listing->base_line);
    RichTextLines *inherited = same_filters ? rich_text_inherit(page.text, old->text, &cursor) : NULL;
    const struct td_listing *order = same_filters && page.answer->moves_run ? before : listing;
    s->relist_due |= order->sort != listing->sort || order->reverse != listing->reverse || order->fold != listing->fold;
    free(s->list_line);
    s->list_line = td_listing_command(listing, order->sort, order->reverse, order->fold);
    if (inherited) {
        rich_text_unref(page.text);
        page.text = inherited;
    }
    td_pane_show(&s->list, page);
    return inherited ? cursor.row : 0;
}

void td_screen_show_list(struct td_screen *s, struct td_page page, bool asked_for)
{
    const struct td_answer *answer = page.answer, *old = s->list.at.page.answer;
    uint64_t top = s->list.at.top;
    /* While the first index grows, an untouched selection stays on whatever is first. */
    bool untouched = s->previewing && s->focus == &s->list && (!old || (!old->run.timeline->whole && !s->touched));
    bool same_run =
        old && old->run.number == answer->run.number && old->run.timeline->rank == answer->run.timeline->rank;
    bool on_selection =
        old && td_listing_sample(s->list.at.page.text, s->list.at.page.cursor.row) == s->context.selected;
    uint64_t group_row = replace_list(s, page);
    s->context.run = answer->run.number;
    s->context.rank = answer->run.timeline->rank;
    s->context.moved |= answer->moves_run;
    s->list.at.top = top;
    if (asked_for) {
        td_screen_forget_matches(s, &s->list);
        s->list_from_page = answer->subject != TD_NO_ID && s->focus == &s->output && !s->previewing;
        s->focus = &s->list;
        s->preview_due = true;
    }
    if (s->context.selected != TD_NO_ID && td_datum_is_replaced(answer->dump, s->context.selected) &&
        answer->run.timeline->whole) {
        carry_selection(s, &answer->run);
        if (td_datum_is_replaced(answer->dump, s->context.selected))
            select_first(s);
        s->preview_due = true;
    }
    if (answer->subject != TD_NO_ID) {
        select_datum(s, answer->subject);
        reveal_selection(s);
    } else if (untouched) {
        select_first(s);
    } else if (group_row && (on_selection || (same_run && s->previewing))) {
        td_pane_go_to(&s->list, (struct td_cursor){ group_row, TD_NOWHERE }, true);
        if (!same_run)
            td_screen_select_row(s);
    } else if (!reveal_selection(s)) {
        if (asked_for)
            carry_selection(s, &answer->run);
        if (!reveal_selection(s) && (asked_for || s->context.selected == TD_NO_ID) && s->focus == &s->list)
            select_first(s);
    }
}

char *td_screen_on_tensor(const struct td_screen *s, const char *verb)
{
    return s->context.selected == TD_NO_ID ? NULL : td_datum_command(s->context.dump, verb, s->context.selected);
}

char *td_screen_on_node(const struct td_screen *s, const char *verb)
{
    struct td_run run;
    if (!s->context.selected_node)
        return s->context.selected == TD_NO_ID
                   ? NULL
                   : td_series_command(s->context.dump, verb, td_datum(s->context.dump, s->context.selected)->series);
    char *command = td_dump_peek_run(s->context.dump, s->context.rank, s->context.run, &run)
                        ? td_node_command(run.timeline, verb, s->context.selected_node)
                        : NULL;
    td_timeline_unref(run.timeline);
    return command;
}
