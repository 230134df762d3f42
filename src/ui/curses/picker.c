#include "ui/curses/picker.h"

#include "core/base/text.h"
#include "format/labels.h"
#include "ui/engine/fuzzy.h"

enum { MOST_ROWS = 14 };

void td_picker_close(struct td_picker *picker)
{
    td_command_bar_free(&picker->query);
    td_strings_free(&picker->completion.candidates);
    free(picker->entries.items);
    free(picker->shown.items);
    *picker = (struct td_picker){ .kind = TD_PICK_NOTHING };
}

static void filter(struct td_picker *picker)
{
    const char *query = td_buffer_text(&picker->query.text);
    picker->shown.count = picker->top = 0;
    picker->chosen = picker->kind == TD_PICK_COMPLETION ? -1 : 0;
    if (picker->kind == TD_PICK_NAME)
        td_fuzzy_rank(picker->entries.items, picker->entries.count, query, &picker->shown);
    for (size_t i = 0; picker->kind != TD_PICK_NAME && i < picker->entries.count; i++)
        if (strstr(picker->entries.items[i], query))
            TD_PUSH(picker->shown, i);
}

static void put_candidate(struct td_picker *picker, struct td_command_bar *bar, const char *candidate, bool whole)
{
    struct td_buffer text = { 0 };
    td_completion_text(td_buffer_text(&bar->text), &picker->completion, candidate, whole, &text);
    td_command_bar_replace(bar, picker->completion.from, td_buffer_text(&text));
    td_buffer_free(&text);
}

void td_picker_complete(struct td_picker *picker, struct td_command_bar *bar, const struct td_context *context)
{
    char *line = td_strndup(bar->text.data, bar->cursor);
    td_complete(context, line, &picker->completion);
    free(line);
    const td_strings *all = &picker->completion.candidates;
    for (size_t i = 0; i < all->count; i++)
        TD_PUSH(picker->entries, all->items[i]);
    if (all->count) {
        char *prefix = td_completion_shared(&picker->completion);
        put_candidate(picker, bar, prefix, all->count == 1);
        free(prefix);
    }
    picker->kind = TD_PICK_COMPLETION;
    filter(picker);
    if (all->count < 2)
        td_picker_close(picker);
}

void td_picker_find(struct td_picker *picker, const struct td_context *context)
{
    struct td_run run;
    picker->kind = TD_PICK_NAME;
    picker->tensors = td_dump_series_count(context->dump);
    for (uint32_t i = 0; i < picker->tensors; i++)
        TD_PUSH(picker->entries, td_dump_series(context->dump, i)->name);
    td_dump_peek_run(context->dump, context->rank, context->run, &run);
    for (size_t i = 0; run.timeline && i < run.timeline->graphs.count; i++) {
        const struct td_graph *graph = run.timeline->graphs.items[i];
        for (size_t k = 0; graph && k < graph->nodes.count; k++)
            if (graph->nodes.items[k]->op && !td_dump_find_node(context->dump, graph->nodes.items[k]->name))
                TD_PUSH(picker->entries, graph->nodes.items[k]->name);
    }
    td_timeline_unref(run.timeline);
    filter(picker);
}

void td_picker_search_history(struct td_picker *picker, struct td_command_bar *bar)
{
    char *typed = td_command_bar_take(bar);
    picker->kind = TD_PICK_HISTORY;
    td_command_bar_insert(&picker->query, typed);
    free(typed);
    for (size_t i = bar->history.count; i--;)
        TD_PUSH(picker->entries, bar->history.items[i]);
    filter(picker);
}

static char *command_for_name(const struct td_picker *picker, uint32_t entry, const struct td_context *context)
{
    struct td_buffer command = { 0 };
    struct td_run run;
    if (entry >= picker->tensors) {
        td_buffer_puts(&command, "ni -a -d -t ");
        td_quote(&command, picker->entries.items[entry]);
        return command.data;
    }
    const struct td_series *series = td_dump_series(context->dump, entry);
    struct td_span_ids dumps = { 0 };
    if (td_dump_peek_run(context->dump, context->rank, context->run, &run))
        dumps = td_timeline_dumps_in_run(run.timeline, series, run.number);
    char *line = dumps.count ? td_datum_command(context->dump, "pt", *dumps.ids)
                             : td_series_command(context->dump, "trend", series);
    td_timeline_unref(run.timeline);
    return line;
}

static void accept(struct td_picker *picker, struct td_command_bar *bar, const struct td_context *context, bool run,
                   char **command)
{
    if (picker->chosen >= 0 && picker->shown.count) {
        uint32_t entry = picker->shown.items[picker->chosen];
        if (picker->kind == TD_PICK_COMPLETION)
            put_candidate(picker, bar, picker->entries.items[entry], true);
        else if (picker->kind == TD_PICK_NAME)
            *command = command_for_name(picker, entry, context);
        else if (run)
            *command = td_strdup(picker->entries.items[entry]);
        else
            td_command_bar_insert(bar, picker->entries.items[entry]);
    }
    td_picker_close(picker);
}

/* How far an event moves the choice, or 0. */
static int64_t movement(const struct td_picker *picker, const struct td_event *event)
{
    if (event->kind != TD_KEY)
        return event->kind == TD_WHEEL ? 3 * event->dy : 0;
    if (td_word_in(event->key, "PgUp PgDn"))
        return (td_equal(event->key, "PgDn") ? 1 : -1) * TD_MAX(picker->box.height - 1, 1);
    bool cycles = picker->kind != TD_PICK_HISTORY && td_equal(event->key, "Tab");
    return td_word_in(event->key, "Up Ctrl-P") ? -1 : cycles || td_word_in(event->key, "Down Ctrl-N Ctrl-R");
}

bool td_picker_handle(struct td_picker *picker, const struct td_event *event, struct td_command_bar *bar,
                      const struct td_context *context, char **command)
{
    int64_t by = movement(picker, event), count = (int64_t)picker->shown.count;
    bool is_key = event->kind == TD_KEY, completing = picker->kind == TD_PICK_COMPLETION;
    const struct td_binding *binding = is_key ? td_binding_for(event->key, TD_VIEW_TEXT, true, false) : NULL;
    if (by) {
        picker->chosen = by == 1 && picker->chosen == count - 1 ? 0 : TD_MAX(0, TD_MIN(picker->chosen + by, count - 1));
    } else if (event->kind == TD_CLICK && td_box_holds(picker->box, event->x, event->y) && event->y > picker->box.y) {
        picker->chosen = TD_MIN((int64_t)picker->top + event->y - picker->box.y - 1, count - 1);
        accept(picker, bar, context, false, command);
    } else if (is_key && td_word_in(event->key, "Enter Tab") && picker->chosen >= 0) {
        accept(picker, bar, context, td_equal(event->key, "Enter"), command);
    } else if (is_key && td_word_in(event->key, "Esc Ctrl-C Ctrl-G Ctrl-T")) {
        td_picker_close(picker);
    } else if (!completing &&
               (event->kind == TD_TEXT || event->kind == TD_PASTE || (binding && binding->action >= TD_BAR_LEFT))) {
        if (binding)
            td_command_bar_edit(&picker->query, binding->action);
        else
            td_command_bar_insert(&picker->query, event->kind == TD_TEXT ? event->key : event->text);
        filter(picker);
    } else {
        td_picker_close(picker);
        return false;
    }
    return true;
}

void td_picker_draw(struct td_picker *picker, struct td_box area)
{
    size_t count = picker->shown.count, rows = TD_MIN(picker->kind == TD_PICK_COMPLETION ? count : MOST_ROWS,
                                                      (size_t)TD_MAX(TD_MIN(area.height - 1, MOST_ROWS), 0));
    size_t chosen = TD_MAX(picker->chosen, 0);
    picker->box = (struct td_box){ area.x, area.y + area.height - (int)rows - 1, area.width, (int)rows + 1 };
    if (!rows)
        return;
    picker->top = TD_MAX(TD_MIN(picker->top, chosen), chosen + 1 - TD_MIN(chosen + 1, rows));
    char *head = td_sprintf(" %zu of %zu   Up and Down choose, Enter picks, Esc closes", count, picker->entries.count);
    td_draw_text((struct td_box){ area.x, picker->box.y, area.width, 1 }, TD_PLAIN, TD_SELECTED, head);
    free(head);
    for (size_t i = 0; i < rows; i++) {
        size_t at = picker->top + i;
        bool current = (int64_t)at == picker->chosen && count;
        struct td_box row = { area.x + 2, picker->box.y + 1 + (int)i, area.width - 3, 1 };
        td_draw_text((struct td_box){ area.x, row.y, 2, 1 }, TD_ACCENT | TD_BOLD, TD_AS_IS, current ? ">" : "");
        td_draw_text(row, current ? TD_ACCENT | TD_BOLD : TD_PLAIN, TD_AS_IS,
                     at < count ? picker->entries.items[picker->shown.items[at]] : "");
    }
    td_draw_scroll_bar((struct td_box){ area.x + area.width - 1, picker->box.y + 1, 1, (int)rows }, picker->top, rows,
                       count, false);
}

const char *td_picker_prompt(const struct td_picker *picker)
{
    return picker->kind == TD_PICK_NAME ? " find> " : picker->kind == TD_PICK_HISTORY ? " history> " : NULL;
}
