/* The page of `ranks`. What went wrong comes first, as the table may have a thousand rows. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/table.h"
#include "ui/commands/ranks.h"

#include <inttypes.h>

enum { MARK, RANK, HOST, STEP, STATE, HEALTH, LAST_OP };
enum { UNMATCHED_SHOWN = 4, ROWS_SHOWN = 8, INDENT = 6 };

const char *td_process_state_name(enum td_process_state state)
{
    static const char *const names[] = { "missing", "unfinished", "exited", "stopped", "failed" };
    return names[state];
}

static struct td_line *add_ranks(RichTextLines *text, const td_ids *ranks)
{
    struct td_buffer names = { 0 };
    td_name_ranks(&names, ranks);
    struct td_line *line = rich_text_printf(text, TD_BOLD, "  %s ", names.data);
    td_buffer_free(&names);
    return line;
}

/* Ends the line with where the site is, and adds its source text. */
static void add_source(RichTextLines *text, struct td_line *line, struct td_dump *dump, uint32_t stack)
{
    struct td_frame frame;
    if (!td_dump_user_frame(dump, stack, &frame))
        return;
    td_line_put(line, TD_PLAIN, ", at ");
    td_line_frame(line, &frame, TD_PLAIN);
    td_text_source_line(text, dump, &frame, INDENT);
}

static void add_entrants(RichTextLines *text, struct td_dump *dump, const struct td_entrants *entrants)
{
    const struct td_collective *entry = &entrants->entry;
    struct td_line *line = add_ranks(text, &entrants->ranks);
    td_line_printf(line, TD_PLAIN, "entered %s", td_or(entry->site.op, entry->site.name));
    if (entry->shape) {
        struct td_buffer shape = { 0 };
        td_shape_print(&shape, entry->shape->dims, entry->shape->rank);
        td_line_printf(line, TD_PLAIN, " with %s %s", td_or(entry->dtype, "shape"), shape.data);
        td_buffer_free(&shape);
    }
    td_line_printf(line, TD_PLAIN, " in step %" PRIu32, entry->run);
    add_source(text, line, dump, entry->site.stack);
}

static bool got_as_far(const struct td_rank_row *a, const struct td_rank_row *b)
{
    return a->status.last_op_run == b->status.last_op_run && a->status.last_op.name == b->status.last_op.name;
}

/* Ranks that got equally far share a line. */
static void add_absent(RichTextLines *text, const struct td_answer *answer, const td_ids *absent)
{
    const struct td_rank_row *rows = ((const struct td_ranks_result *)answer->result)->rows.items;
    td_ids left = { td_memdup(absent->items, absent->count * sizeof *absent->items), absent->count };
    for (size_t shown = 0; left.count && shown < ROWS_SHOWN; shown++) {
        const struct td_rank_row *row = &rows[*left.items];
        td_ids alike = { 0 };
        size_t kept = 0;
        for (size_t i = 0; i < left.count; i++)
            if (got_as_far(row, &rows[left.items[i]]))
                TD_PUSH(alike, left.items[i]);
            else
                left.items[kept++] = left.items[i];
        left.count = kept;
        struct td_line *line = add_ranks(text, &alike);
        td_line_put(line, TD_WARNING, "did not enter it");
        td_line_printf(line, TD_PLAIN, ", and got as far as %s in step %" PRIu32,
                       td_or(row->status.last_op.name, "no op"), row->status.last_op_run);
        add_source(text, line, answer->dump, row->status.last_op.stack);
        free(alike.items);
    }
    if (left.count)
        td_line_put(add_ranks(text, &left), TD_WARNING, "did not enter it either");
    free(left.items);
}

static void add_unmatched(RichTextLines *text, const struct td_answer *answer, const struct td_unmatched *unmatched)
{
    const struct td_collective *first = &unmatched->entered.items->entry;
    rich_text_printf(text, TD_WARNING | TD_BOLD, "The ranks %s collective %" PRIu32 " of group %s:",
                     unmatched->differs ? "disagree on" : "did not all enter", first->sequence, first->group);
    for (size_t i = 0; i < TD_MIN(unmatched->entered.count, ROWS_SHOWN); i++)
        add_entrants(text, answer->dump, &unmatched->entered.items[i]);
    if (unmatched->entered.count > ROWS_SHOWN)
        rich_text_printf(text, TD_DIM, "  others entered it in %zu more ways", unmatched->entered.count - ROWS_SHOWN);
    if (unmatched->absent.count)
        add_absent(text, answer, &unmatched->absent);
    if (unmatched->unknown.count)
        td_line_put(add_ranks(text, &unmatched->unknown), TD_PLAIN, "may have entered it: the trace lacks those ops");
    rich_text_line(text);
}

static void add_drift(RichTextLines *text, const struct td_drift *drift)
{
    struct td_buffer command = { 0 };
    char *only = td_sprintf("^\\Q%s\\E$", drift->name);
    td_buffer_printf(&command,
                     "diff --from %" PRIu32 " --from-rank %" PRIu32 " --run %" PRIu32 " --rank %" PRIu32 " --include ",
                     drift->run, drift->reference, drift->run, *drift->ranks.items);
    td_quote(&command, only);
    rich_text_printf(text, TD_WARNING | TD_BOLD, "Warning: replicated tensors drift apart from step %" PRIu32 ":",
                     drift->run);
    struct td_line *line = add_ranks(text, &drift->ranks);
    td_line_printf(line, TD_PLAIN, "%s from rank %" PRIu32 " first in ", drift->ranks.count == 1 ? "differs" : "differ",
                   drift->reference);
    td_line_link(line, TD_PLAIN, drift->name, command.data);
    rich_text_line(text);
    td_buffer_free(&command);
    free(only);
}

static void add_failures(RichTextLines *text, const struct td_ranks_result *result)
{
    size_t shown = 0;
    for (uint32_t rank = 0; rank < result->rows.count && shown < UNMATCHED_SHOWN; rank++) {
        const char *error = result->rows.items[rank].status.error;
        if (error)
            td_line_put(rich_text_printf(text, TD_WARNING, "Rank %" PRIu32 " failed: ", rank), TD_PLAIN, error);
        shown += error != NULL;
    }
    if (shown)
        rich_text_line(text);
}

static void add_health(struct td_line *line, const struct td_rank_row *row, bool is_trace)
{
    char *origin = td_sprintf("origin in %s %" PRIu32, is_trace ? "step" : "run", row->bad_run);
    if (row->health == TD_RANK_ORIGIN)
        td_line_link(line, TD_NAN | TD_BOLD, origin, "why");
    else if (row->health == TD_RANK_BAD)
        td_line_printf(line, TD_NAN, "%s %" PRIu32, is_trace ? "harm in step" : "bad in run", row->bad_run);
    else
        td_line_put(line, row->health == TD_RANK_FINE ? TD_GOOD : TD_WARNING,
                    row->health == TD_RANK_FINE ? "ok" : "unknown");
    free(origin);
}

static void make_cell(const void *context, uint64_t rank, size_t column, struct td_line *line)
{
    const struct td_answer *answer = context;
    const struct td_ranks_result *result = answer->result;
    const struct td_rank_row *row = &result->rows.items[rank];
    char *command = td_sprintf("rank %" PRIu64, rank);
    struct td_frame frame;
    if (column == MARK)
        td_line_put(line, TD_BOLD, rank == result->current ? "*" : "");
    else if (column == RANK)
        td_line_link(line, TD_PLAIN, command, command);
    else if (column == HOST)
        td_line_put(line, TD_PLAIN, td_or(row->status.host, ""));
    else if (column == STEP && row->runs)
        td_line_printf(line, TD_PLAIN, "%" PRIu32, row->runs - 1);
    else if (column == STATE)
        td_line_put(line, row->status.state == TD_PROCESS_EXITED ? TD_PLAIN : TD_WARNING,
                    td_process_state_name(row->status.state));
    else if (column == HEALTH)
        add_health(line, row, td_dump_format(answer->dump)->has_journal);
    else if (column == LAST_OP)
        td_line_printf(line, TD_PLAIN, "%s", td_or(row->status.last_op.name, ""));
    if (column == LAST_OP && td_dump_user_frame(answer->dump, row->status.last_op.stack, &frame)) {
        td_line_put(line, TD_PLAIN, "  ");
        td_line_frame(line, &frame, TD_DIM);
    }
    free(command);
}

RichTextLines *td_ranks_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_ranks_result *result = answer->result;
    bool is_trace = td_dump_format(answer->dump)->has_journal;
    RichTextLines *text = rich_text_new();
    add_failures(text, result);
    for (size_t i = 0; i < TD_MIN(result->unmatched.count, UNMATCHED_SHOWN); i++)
        add_unmatched(text, answer, &result->unmatched.items[i]);
    if (result->drift.name)
        add_drift(text, &result->drift);
    rich_text_printf(text, TD_PLAIN, "%zu rank%s:", result->rows.count, td_plural(result->rows.count));
    rich_text_line(text);
    rich_text_table(text, &(struct td_table){ { [MARK] = { "" },
                                                [RANK] = { "Rank" },
                                                [HOST] = { is_trace ? "Host" : NULL },
                                                [STEP] = { is_trace ? "Last step" : "Last run", true },
                                                [STATE] = { is_trace ? "State" : NULL },
                                                [HEALTH] = { "Health" },
                                                [LAST_OP] = { is_trace ? "Last op" : NULL } },
                                              result->rows.count,
                                              make_cell,
                                              answer });
    return text;
}
