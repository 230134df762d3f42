/* problems: the damage and the warnings of the dump. */
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/watch.h"
#include "ui/engine/execute.h"

#include <inttypes.h>

/* Damage inside a record shows only when it is read, so this reads them all. */
static bool run(struct td_call *call, void *result)
{
    bool is_trace = td_dump_format(call->dump)->has_journal;
    if (is_trace && !td_dump_verify(call->dump, call->err))
        return false;
    for (uint32_t i = 0; !is_trace && i < td_dump_timeline_count(call->dump); i++) {
        struct td_timeline *timeline = td_dump_timeline(call->dump, i, call->err);
        bool ok =
            timeline && td_measure_datums(call->dump, timeline->by_time, timeline->count, TD_DEPTH_HEALTH, call->err);
        td_timeline_unref(timeline);
        if (!ok)
            return false;
    }
    td_dump_problems(call->dump, result);
    call->answer->lists_problems = true;
    return true;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const td_problems *problems = answer->result;
    uint64_t damaged = td_dump_damage_count(answer->dump), warnings = td_dump_warning_count(answer->dump);
    RichTextLines *out = rich_text_new();
    rich_text_printf(out, TD_PLAIN, "%" PRIu64 " damaged record%s, %" PRIu64 " warning%s", damaged, td_plural(damaged),
                     warnings, td_plural(warnings));
    for (size_t i = 0; i < problems->count; i++) {
        const struct td_problem *problem = &problems->items[i];
        if (!i || problem->damage != problem[-1].damage) {
            rich_text_line(out);
            rich_text_printf(out, problem->damage ? TD_WARNING : TD_HEADING,
                             problem->damage ? "Damaged:" : "Warnings:");
        }
        size_t length = layout->screen ? td_problem_file_length(answer->dump, problem) : 0;
        if (!length) {
            rich_text_printf(out, TD_PLAIN, "  %s", problem->text);
            continue;
        }
        char *file = td_strndup(problem->text, length);
        td_line_fit(rich_text_printf(out, TD_PLAIN, "  "), TD_BOLD, file, TD_MAX(layout->width, 20) - 2, NULL);
        rich_text_wrap(out, TD_PLAIN, 4, layout->width, problem->text + length + 2);
        free(file);
    }
    if (damaged + warnings > problems->count)
        rich_text_printf(out, TD_DIM, "and %" PRIu64 " more", damaged + warnings - problems->count);
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const td_problems *problems = answer->result;
    td_json_uint(out, "damaged", td_dump_damage_count(answer->dump));
    td_json_uint(out, "warnings", td_dump_warning_count(answer->dump));
    td_json_open(out, "problems", '[');
    for (size_t i = 0; i < problems->count; i++) {
        const char *whole = problems->items[i].text;
        size_t length = td_problem_file_length(answer->dump, &problems->items[i]);
        char *file = length ? td_strndup(whole, length) : NULL;
        td_json_open(out, NULL, '{');
        td_json_string(out, "kind", problems->items[i].damage ? "damage" : "warning");
        td_json_string(out, "file", file);
        td_json_string(out, "cause", length ? whole + length + 2 : whole);
        td_json_close(out, '}');
        free(file);
    }
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    td_problems_free(result);
}

const struct td_command td_cmd_problems = {
    .name = "problems",
    .summary = "List damaged records and warnings",
    .example = "problems",
    .wide = true,
    .result_size = sizeof(td_problems),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
