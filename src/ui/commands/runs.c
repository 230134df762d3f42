/* runs: a row for each run. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "format/table.h"
#include "ui/engine/execute.h"

#include <inttypes.h>

enum { MARK, NUMBER, TENSORS, BAD, NAME };

struct row {
    const char *name;
    uint32_t tensors, bad;
};

typedef TD_LIST(struct row) rows;

static bool run(struct td_call *call, void *result)
{
    uint32_t rank = call->answer->run.timeline->rank;
    for (uint32_t number = 0; number < TD_MAX(td_rank_run_count(call->dump, rank), 1); number++) {
        struct td_run each;
        if (!td_dump_run(call->dump, rank, number, &each, call->err))
            return false;
        struct row row = { each.timeline->name, each.count, 0 };
        bool ok =
            !call->args[0].text || td_measure_datums(call->dump, each.ids, each.count, TD_DEPTH_HEALTH, call->err);
        for (uint32_t i = 0; i < each.count; i++)
            row.bad += td_datum(call->dump, each.ids[i])->health == TD_BAD;
        TD_PUSH(*(rows *)result, row);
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
    else if (column == NAME)
        td_line_put(line, TD_PLAIN, td_or(row->name, ""));
    else
        td_line_printf(line, column == BAD && row->bad ? TD_NAN : TD_PLAIN, "%" PRIu32,
                       column == BAD ? row->bad : row->tensors);
    free(command);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const rows *all = answer->result;
    RichTextLines *out = rich_text_new();
    rich_text_printf(out, TD_PLAIN, "%zu run(s):", all->count);
    rich_text_line(out);
    rich_text_table(out, &(struct td_table){ { { "" },
                                               { "Run" },
                                               { "Tensors", true },
                                               { answer->args[0].text ? "Bad" : NULL, true },
                                               { all->items[0].name ? "Name" : NULL } },
                                             all->count,
                                             make_cell,
                                             answer });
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
        td_json_uint_if(out, "bad", answer->args[0].text, all->items[i].bad);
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
    .params = { { "--long", "-l", TD_ARG_FLAG, NULL, "Also count each run's bad tensors" } },
    .needs_run = true,
    .result_size = sizeof(rows),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
