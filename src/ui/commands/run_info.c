/* run_info: what a run was fed, and what it fetched. */
#include "core/base/text.h"
#include "format/labels.h"
#include "ui/engine/execute.h"

#include <inttypes.h>

static const struct {
    const char *heading, *key, *verb;
} kinds[] = {
    [TD_FED] = { "Fed:", "feeds", "pf" },
    [TD_FETCHED] = { "Fetched:", "fetches", "pt" },
    [TD_TARGET] = { "Targets:", "targets", "ni" },
    [TD_DETAIL] = { "Details:", "details" },
};

static bool run(struct td_call *call, void *result)
{
    return true; /* the timeline has it all */
}

static void add_fact(struct td_line *line, const struct td_fact *fact)
{
    if (fact->kind == TD_DETAIL) {
        td_line_printf(line, TD_PLAIN, "%s: %s", fact->key, fact->value);
        return;
    }
    struct td_buffer command = { 0 };
    td_buffer_printf(&command, "%s ", kinds[fact->kind].verb);
    td_quote(&command, fact->value);
    td_line_link(line, TD_PLAIN, fact->value, command.data);
    td_buffer_free(&command);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_timeline *timeline = answer->run.timeline;
    RichTextLines *out = rich_text_new();
    struct td_line *title =
        rich_text_printf(out, TD_HEADING, "Run %" PRIu32 " (%" PRIu32 " in all)%s%s", answer->run.number,
                         td_dump_run_count(answer->dump), timeline->name ? ": " : "", td_or(timeline->name, ""));
    if (td_dump_rank_count(answer->dump) > 1)
        td_line_printf(title, TD_HEADING, ", rank %" PRIu32 " (%" PRIu32 " in all)", timeline->rank,
                       td_dump_rank_count(answer->dump));
    rich_text_printf(out, TD_PLAIN, "  %" PRIu32 " tensor(s) in %s (%s)", answer->run.count, td_dump_path(answer->dump),
                     td_dump_format(answer->dump)->name);
    for (size_t kind = 0; kind < TD_COUNT(kinds); kind++) {
        size_t shown = 0;
        for (size_t i = 0; i < timeline->facts.count; i++) {
            if (timeline->facts.items[i].kind != kind)
                continue;
            if (!shown++) {
                rich_text_line(out);
                rich_text_printf(out, TD_HEADING, "%s", kinds[kind].heading);
            }
            add_fact(rich_text_printf(out, TD_PLAIN, "  "), &timeline->facts.items[i]);
        }
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_timeline *timeline = answer->run.timeline;
    td_json_uint(out, "run", answer->run.number);
    td_json_uint(out, "runs", td_dump_run_count(answer->dump));
    int64_t step = td_dump_run_label(answer->dump, timeline->rank, answer->run.number).step;
    td_json_uint_if(out, "step", step != TD_NO_STEP, step);
    td_json_uint_if(out, "rank", td_dump_rank_count(answer->dump), timeline->rank);
    td_json_uint_if(out, "ranks", td_dump_rank_count(answer->dump), td_dump_rank_count(answer->dump));
    td_json_string(out, "name", timeline->name);
    td_json_string(out, "format", td_dump_format(answer->dump)->name);
    td_json_uint(out, "tensors", answer->run.count);
    for (size_t kind = 0; kind < TD_COUNT(kinds); kind++) {
        td_json_open(out, kinds[kind].key, '[');
        for (size_t i = 0; i < timeline->facts.count; i++) {
            const struct td_fact *fact = &timeline->facts.items[i];
            if (fact->kind == kind && kind == TD_DETAIL)
                td_json_pair(out, fact->key, fact->value);
            else if (fact->kind == kind)
                td_json_string(out, NULL, fact->value);
        }
        td_json_close(out, ']');
    }
    return true;
}

const struct td_command td_cmd_run_info = {
    .name = "run_info",
    .aliases = "ri",
    .summary = "Show what the run was fed and asked for, or a file's metadata",
    .example = "run_info",
    .params = { TD_RUN_PARAM },
    .prose = true,
    .needs_run = true,
    .run = run,
    .text = text,
    .json = json,
};
