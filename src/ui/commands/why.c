/* why: where the bad values began, and the evidence. */
#include "core/analysis/dataflow.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/table.h"
#include "format/unknowns.h"
#include "format/verdict.h"
#include "ui/commands/shared/operands.h"

enum { NAME, OP, HEALTH, WHEN };

struct why {
    td_id about;
    struct td_diagnosis diagnosis;
    struct td_evidence evidence;
};

/* Of several dumps, the first bad one: in the current run if there is one, else in a later run. */
static bool choose_dump(struct td_call *call, const struct td_series *series, td_id *id)
{
    const struct td_run *run = &call->answer->run;
    struct td_span_ids dumps = td_timeline_dumps(run->timeline, series);
    if (td_call_number(call) != TD_ANY_NUMBER) {
        return td_pick_dump(run, series, td_call_number(call), id, call->err) &&
               td_datum_stats(call->dump, *id, TD_DEPTH_FULL, &(struct td_stats){ 0 }, call->err);
    }
    bool pinned = td_answer_arg(call->answer, "--run")->text || td_dump_format(call->dump)->runs_share_timeline;
    uint32_t rank = run->timeline->rank;
    *id = dumps.ids[0];
    for (uint32_t number = run->timeline->first_run; number < td_rank_run_count(call->dump, rank); number++) {
        struct td_timeline *timeline =
            td_dump_timeline(call->dump, td_dump_find_timeline(call->dump, rank, number), call->err);
        dumps = timeline ? td_timeline_dumps(timeline, series) : dumps;
        bool ok = timeline && td_measure_datums(call->dump, dumps.ids, dumps.count, TD_DEPTH_HEALTH, call->err),
             found = false;
        for (uint32_t i = 0; ok && i < dumps.count && !(found && td_datum(call->dump, *id)->run >= run->number); i++)
            if (td_datum(call->dump, dumps.ids[i])->health == TD_BAD &&
                (!found || td_datum(call->dump, dumps.ids[i])->run == run->number)) {
                *id = dumps.ids[i];
                found = true;
            }
        td_timeline_unref(timeline);
        if (!ok)
            return false;
        if (found || pinned)
            break;
    }
    return td_datum_stats(call->dump, *id, TD_DEPTH_FULL, &(struct td_stats){ 0 }, call->err);
}

static bool run(struct td_call *call, void *result)
{
    struct why *why = result;
    const char *slice, *name = call->args[0].text;
    const struct td_series *series = name ? td_call_series(call, name, &slice) : NULL;
    why->about = why->diagnosis.origin.id = TD_NO_ID;
    if (name && (!series || !choose_dump(call, series, &why->about)))
        return false;
    if (name && td_datum(call->dump, why->about)->health != TD_BAD)
        return true;
    if (!td_diagnose(call->dump, &(struct td_question){ .about = why->about }, &why->diagnosis, call->err))
        return false;
    call->answer->subject = why->diagnosis.origin.id;
    return call->answer->subject == TD_NO_ID ||
           td_gather_evidence(call->dump, &why->diagnosis.origin, &why->evidence, call->err);
}

static bool is_simultaneous(const struct td_dump *dump, td_id a, td_id b)
{
    return td_datum(dump, a)->run == td_datum(dump, b)->run && td_datum(dump, a)->number == td_datum(dump, b)->number;
}

static void make_path_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct td_answer *answer = context;
    td_id id = ((const struct why *)answer->result)->diagnosis.path.items[row];
    struct td_timeline *timeline = td_datum_timeline(answer->dump, id);
    if (column == NAME)
        td_line_datum(line, answer->dump, id, TD_PLAIN);
    else if (column == OP)
        td_line_put(line, TD_PLAIN, td_or(td_timeline_op(timeline, td_datum(answer->dump, id)->series), ""));
    else if (column == HEALTH)
        td_line_health(line, answer->dump, id);
    else if (!row ||
             !is_simultaneous(answer->dump, id, ((const struct why *)answer->result)->diagnosis.path.items[row - 1]))
        td_line_when(line, answer->dump, id, "");
    td_timeline_unref(timeline);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct why *why = answer->result;
    const struct td_diagnosis *diagnosis = &why->diagnosis;
    const struct td_origin *origin = &diagnosis->origin;
    RichTextLines *out = rich_text_new();
    struct td_line *line = rich_text_line(out);
    if (origin->id == TD_NO_ID && why->about != TD_NO_ID) {
        td_line_datum(line, answer->dump, why->about, TD_BOLD);
        enum td_health health = td_datum(answer->dump, why->about)->health;
        td_line_put(line, TD_PLAIN,
                    health == TD_UNREAD    ? ": its values cannot be read"
                    : health == TD_UNKNOWN ? ": the dump does not record its health"
                                           : " holds no NaN or infinity");
        return out;
    }
    if (origin->id == TD_NO_ID) {
        td_line_no_origin(line, answer->dump, diagnosis);
    } else {
        td_line_origin(line, answer->dump, origin->id);
        td_line_when(line, answer->dump, origin->id, ", ");
        rich_text_line(out);
        td_text_evidence(out, answer->dump, origin, &why->evidence);
        td_line_fate(rich_text_printf(out, TD_DIM, "  %-9s ",
                                      origin->harmful                   ? "Harmful"
                                      : origin->fates & TD_END_REPLACED ? "Then"
                                                                        : "Harmless"),
                     answer->dump, origin);
    }
    if (diagnosis->path.count > 1) {
        rich_text_line(out);
        rich_text_printf(out, TD_HEADING,
                         diagnosis->path_guessed ? "Path, in part by time order, where the dump has no edges:"
                                                 : "Path:");
        rich_text_table(
            out,
            &(struct td_table){
                { { "" }, { "" }, { "", true }, { "" } }, diagnosis->path.count, make_path_cell, answer, 2, true });
    }
    if (origin->id == TD_NO_ID)
        td_text_unknowns(out, answer->dump, &diagnosis->census);
    if (why->about == TD_NO_ID)
        td_text_harmless(out, answer->dump, diagnosis);
    return out;
}

static void add_operand(struct td_json *out, const char *key, const struct td_operand *operand)
{
    if (operand->dtype)
        td_json_value(out, key, operand->dtype, operand->value);
    else
        td_json_null(out, key);
}

static bool add_evidence(struct td_dump *dump, const struct td_evidence *evidence, struct td_json *out,
                         struct td_error *err)
{
    bool ok = true;
    td_json_open(out, "evidence", '{');
    td_json_index(out, "index", &evidence->shape, evidence->flat);
    if (evidence->elementwise) {
        td_json_open(out, "inputs", '[');
        for (size_t i = 0; i < evidence->inputs.count; i++)
            add_operand(out, NULL, &evidence->inputs.items[i]);
        td_json_close(out, ']');
    } else {
        td_json_null(out, "inputs");
    }
    add_operand(out, "output", &evidence->output);
    td_json_string(out, "cause", *evidence->cause ? evidence->cause : NULL);
    td_json_close(out, '}');
    td_json_open(out, "inputs", '[');
    for (size_t i = 0; ok && i < evidence->inputs.count; i++)
        ok = td_json_datum(out, NULL, dump, evidence->inputs.items[i].id, true, err);
    td_json_close(out, ']');
    return ok;
}

static void add_reason(struct td_json *out, struct td_dump *dump, const struct td_origin *origin)
{
    struct td_line line = { 0 };
    if (origin->id != TD_NO_ID)
        td_line_fate(&line, dump, origin);
    td_json_string(out, "reason", line.text.data);
    td_line_free(&line);
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct why *why = answer->result;
    const struct td_diagnosis *diagnosis = &why->diagnosis;
    bool found = diagnosis->origin.id != TD_NO_ID;
    if (!td_json_datum(out, "origin", answer->dump, diagnosis->origin.id, true, err) ||
        !td_json_datums(out, "path", answer->dump, diagnosis->path.items, diagnosis->path.count, false, err))
        return false;
    td_json_bool(out, "harmful", found && diagnosis->origin.harmful);
    td_json_bool(out, "by_time", diagnosis->origin.by_time || diagnosis->path_guessed);
    add_reason(out, answer->dump, &diagnosis->origin);
    td_json_open(out, "harmless", '[');
    for (size_t i = 0; i < diagnosis->harmless.count; i++) {
        const struct td_origin *origin = &diagnosis->harmless.items[i];
        struct td_timeline *timeline = td_datum_timeline(answer->dump, origin->id);
        td_json_open(out, NULL, '{');
        td_json_datum_keys(out, timeline, origin->id);
        td_json_uint(out, "times", origin->count);
        add_reason(out, answer->dump, origin);
        td_json_close(out, '}');
        td_timeline_unref(timeline);
    }
    td_json_close(out, ']');
    if (found)
        return add_evidence(answer->dump, &why->evidence, out, err);
    td_json_null(out, "evidence");
    td_json_null(out, "inputs");
    return true;
}

static void release(void *result)
{
    td_diagnosis_free(&((struct why *)result)->diagnosis);
    td_evidence_free(&((struct why *)result)->evidence);
}

const struct td_command td_cmd_why = {
    .name = "why",
    .summary = "Name the op at fault",
    .details = "Finds the first harmful origin of a NaN or an infinity over all runs, or the origin of one tensor's. "
               "Bad values that the dump proves harmless, such as an attention mask, are listed apart.",
    .example = "why",
    .params = {
        { "TENSOR", NULL, TD_ARG_TENSOR, NULL, "Trace this tensor's first bad dump instead", .optional = true },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .prose = true, .result_size = sizeof(struct why),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
