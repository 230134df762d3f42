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
    td_id id = text ? td_listing_id(text, s->list.at.page.cursor.row) : TD_NO_ID;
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
    RichTextLines *revealed =
        text ? td_listing_reveal(text, td_listing_of(text)->graph && node ? node->index : s->context.selected,
                                 &cursor.row)
             : NULL;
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
    if (reveal_selection(s) || answer->subject == TD_NO_ID ||
        td_datum(answer->dump, answer->subject)->run == s->context.run)
        return;
    s->context.run = td_datum(answer->dump, answer->subject)->run;
    s->context.moved = s->relist_due = true;
}

/* In another run, the same tensor at the same turn. */
static void carry_selection(struct td_screen *s, const struct td_run *run)
{
    const struct td_datum *old =
        s->context.selected == TD_NO_ID ? NULL : td_datum(s->context.dump, s->context.selected);
    struct td_span_ids dumps = old && old->run != run->number
                                   ? td_timeline_dumps_in_run(run->timeline, old->series, run->number)
                                   : (struct td_span_ids){ 0 };
    if (!dumps.count)
        return;
    struct td_timeline *timeline = td_datum_timeline(s->context.dump, s->context.selected);
    struct td_span_ids before = td_timeline_dumps_in_run(timeline, old->series, old->run);
    uint32_t turn = before.count ? old->number - td_datum(s->context.dump, *before.ids)->number : 0;
    td_timeline_unref(timeline);
    select_datum(s, dumps.ids[TD_MIN(turn, dumps.count - 1)]);
}

void td_screen_show_list(struct td_screen *s, struct td_page page, bool asked_for)
{
    const struct td_listing *listing = td_listing_of(page.text);
    const struct td_page *old = &s->list.at.page;
    uint64_t top = s->list.at.top, old_row = old->cursor.row;
    /* While the first index grows, an untouched selection stays on whatever is first. */
    bool untouched = !old->answer || (!old->answer->run.timeline->whole && old_row <= 1 && s->previewing);
    bool newly_folded = listing->fold && (!old->text || td_listing_of(old->text)->fold != listing->fold);
    free(s->list_line);
    s->list_line = td_listing_command(listing, listing->sort, listing->reverse, listing->fold);
    s->context.run = page.answer->run.number;
    s->context.moved |= page.answer->moves_run;
    td_pane_show(&s->list, page);
    s->list.at.top = asked_for ? 0 : top;
    if (asked_for) {
        td_screen_forget_matches(s, &s->list);
        s->focus = &s->list;
        s->preview_due = true;
    }
    if (newly_folded || (!asked_for && reveal_selection(s) && !untouched)) {
        s->list.at.top = !newly_folded && s->list.at.page.cursor.row == old_row ? top : s->list.at.top;
        return;
    }
    if (asked_for && !reveal_selection(s))
        carry_selection(s, &page.answer->run);
    if (untouched && s->focus == &s->list)
        td_pane_go_to_end(&s->list, false);
    if ((untouched && s->focus == &s->list) ||
        (!reveal_selection(s) && (asked_for || s->context.selected == TD_NO_ID) && s->focus == &s->list))
        td_screen_select_row(s);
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
