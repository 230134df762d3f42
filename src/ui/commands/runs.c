/* runs: a row for each run. */
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/journal.h"
#include "format/table.h"
#include "ui/engine/execute.h"

#include <inttypes.h>

enum { MARK, NUMBER, TENSORS, BAD, HEALTH, OPS, NAME };

struct row {
    const char *name;
    uint64_t tensors, bad;
    const char *health, *ops;
    unsigned style;
};

typedef TD_LIST(struct row) rows;

static bool counts_bad(const struct td_answer *answer, bool screen)
{
    return screen || answer->args[0].text || td_dump_format(answer->dump)->has_journal;
}

/* Names the worst that the run holds, whether or not that is harmful. */
static void judge_run(struct td_dump *dump, const struct td_run *run, struct row *row)
{
    static const char *const words[TD_WORST_SEVERITY + 1] = { "ok", "?", "inf", "damaged", "nan" };
    static const unsigned styles[TD_WORST_SEVERITY + 1] = { TD_GOOD, TD_DIM, TD_INF, TD_WARNING, TD_NAN };
    int worst = 0;
    for (uint32_t i = 0; i < run->count; i++) {
        int severity = td_datum_severity(dump, run->ids[i]);
        row->bad += td_datum(dump, run->ids[i])->health == TD_BAD;
        worst = TD_MAX(worst, severity);
    }
    row->health = run->count ? words[worst] : "";
    row->style = styles[worst];
}

static void read_journal(struct td_dump *dump, uint32_t rank, rows *all)
{
    struct td_journal journal = { 0 };
    td_dump_journal(dump, rank, &journal);
    for (size_t i = 0; i < journal.steps.count; i++) {
        const struct td_step_health *step = &journal.steps.items[i];
        TD_PUSH(*all, (struct row){ NULL, step->tensors, step->bad,
                                    step->skipped ? "skipped"
                                    : step->bad   ? "no harm"
                                                  : "ok",
                                    step->has_ops   ? "kept"
                                    : step->dropped ? "dropped"
                                                    : "",
                                    step->skipped ? TD_INF
                                    : step->bad   ? TD_PLAIN
                                                  : TD_GOOD });
    }
    for (size_t i = 0; i < journal.harms.count; i++)
        if (journal.harms.items[i].run < all->count) {
            all->items[journal.harms.items[i].run].health = "harm";
            all->items[journal.harms.items[i].run].style = TD_NAN;
        }
    td_journal_free(&journal);
}

static bool run(struct td_call *call, void *result)
{
    uint32_t rank = call->answer->run.timeline->rank;
    rows *all = result;
    if (td_dump_format(call->dump)->has_journal)
        read_journal(call->dump, rank, all);
    for (uint32_t number = all->count; number < TD_MAX(td_rank_run_count(call->dump, rank), 1); number++) {
        struct td_run each;
        if (!td_dump_run(call->dump, rank, number, &each, call->err))
            return false;
        struct row row = { each.timeline->name, each.count, .ops = "" };
        bool ok = !counts_bad(call->answer, call->context->layout.screen) ||
                  td_measure_datums(call->dump, each.ids, each.count, TD_DEPTH_HEALTH, call->err);
        judge_run(call->dump, &each, &row);
        TD_PUSH(*all, row);
        td_timeline_unref(each.timeline);
        if (!ok)
            return false;
    }
    return true;
}

static void make_cell(const void *context, uint64_t number, size_t column, struct td_line *line)
{
    const struct td_answer *answer = context;
    const struct row *row = &((const rows *)answer->result)->items[number];
    char *command = td_sprintf("run %" PRIu64, number);
    if (column == MARK)
        td_line_put(line, TD_BOLD, number == answer->run.number ? "*" : "");
    else if (column == NUMBER)
        td_line_link(line, TD_PLAIN, command, command);
    else if (column == HEALTH)
        td_line_put(line, row->style, row->health);
    else if (column == NAME || column == OPS)
        td_line_put(line, TD_PLAIN, column == OPS ? row->ops : td_or(row->name, ""));
    else
        td_line_printf(line, column == BAD && row->bad ? row->style : TD_PLAIN, "%" PRIu64,
                       column == BAD ? row->bad : row->tensors);
    free(command);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const rows *all = answer->result;
    bool journal = td_dump_format(answer->dump)->has_journal;
    RichTextLines *out = rich_text_new();
    rich_text_printf(out, TD_PLAIN, "%zu run(s):", all->count);
    rich_text_line(out);
    rich_text_table(out, &(struct td_table){ { { "" },
                                               { "Run" },
                                               { "Tensors", true },
                                               { counts_bad(answer, layout->screen) ? "Bad" : NULL, true },
                                               { layout->screen || journal ? "Health" : NULL },
                                               { journal ? "Ops" : NULL },
                                               { all->items[0].name ? "Name" : NULL } },
                                             all->count,
                                             make_cell,
                                             answer });
    out->first_row = layout->screen ? out->rows - all->count + answer->run.number : 0;
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const rows *all = answer->result;
    td_json_uint(out, "run", answer->run.number);
    td_json_open(out, "runs", '[');
    for (size_t i = 0; i < all->count; i++) {
        td_json_open(out, NULL, '{');
        td_json_uint(out, "run", i);
        td_json_string(out, "name", all->items[i].name);
        td_json_uint(out, "tensors", all->items[i].tensors);
        td_json_uint_if(out, "bad", counts_bad(answer, false), all->items[i].bad);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    free(((rows *)result)->items);
}

const struct td_command td_cmd_runs = {
    .name = "runs",
    .summary = "List the runs",
    .example = "runs -l",
    .params = { { "--long", "-l", TD_ARG_FLAG, NULL, "Count each run's bad tensors in plain text too" } },
    .needs_run = true,
    .grows = true,
    .result_size = sizeof(rows),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
