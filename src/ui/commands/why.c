/* why: where the bad values began, and the evidence. */
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/evidence_text.h"
#include "format/harm_text.h"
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
    struct td_journal journal = { 0 }; /* it spares indexing the steps that have nothing bad */
    if (td_dump_format(call->dump)->has_journal && !pinned)
        td_dump_journal(call->dump, rank, &journal);
    bool ok = true;
    *id = dumps.ids[0];
    for (uint32_t number = run->timeline->first_run; number < td_rank_run_count(call->dump, rank); number++) {
        if (number < journal.steps.count && !journal.steps.items[number].bad)
            continue;
        struct td_timeline *timeline =
            td_dump_timeline(call->dump, td_dump_find_timeline(call->dump, rank, number), call->err);
        dumps = timeline ? td_timeline_dumps(timeline, series) : dumps;
        ok = timeline && td_measure_datums(call->dump, dumps.ids, dumps.count, TD_DEPTH_HEALTH, call->err);
        bool found = false;
        for (uint32_t i = 0; ok && i < dumps.count && !(found && td_datum(call->dump, *id)->run >= run->number); i++)
            if (td_datum(call->dump, dumps.ids[i])->health == TD_BAD &&
                (!found || td_datum(call->dump, dumps.ids[i])->run == run->number)) {
                *id = dumps.ids[i];
                found = true;
            }
        td_timeline_unref(timeline);
        if (!ok || found || pinned)
            break;
    }
    td_journal_free(&journal);
    return ok && td_datum_stats(call->dump, *id, TD_DEPTH_FULL, &(struct td_stats){ 0 }, call->err);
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
           td_gather_evidence(call->dump, &why->diagnosis, &why->evidence, call->err);
}

static bool is_simultaneous(const struct td_dump *dump, td_id a, td_id b)
{
    const struct td_datum *x = td_datum(dump, a), *y = td_datum(dump, b);
    return x->run == y->run && x->series->place->rank == y->series->place->rank &&
           (x->number == y->number || td_dump_format(dump)->has_journal);
}

/* The rows of the path that the text shows. TD_NO_ID stands for those left out. */
struct shown_path {
    struct td_dump *dump;
    const td_id *ids;
};

static void make_path_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct shown_path *path = context;
    td_id id = path->ids[row], before = row ? path->ids[row - 1] : TD_NO_ID;
    if (id == TD_NO_ID) {
        td_line_put(line, TD_DIM, column == NAME ? "..." : "");
        return;
    }
    struct td_timeline *timeline = td_datum_timeline(path->dump, id);
    if (column == NAME)
        td_line_datum(line, path->dump, id, TD_PLAIN);
    else if (column == OP)
        td_line_put(line, TD_PLAIN, td_or(td_timeline_op(timeline, td_datum(path->dump, id)->series), ""));
    else if (column == HEALTH)
        td_line_health(line, path->dump, id);
    else if (before == TD_NO_ID || !is_simultaneous(path->dump, id, before))
        td_line_when(line, path->dump, id, "");
    else if (td_dump_format(path->dump)->has_journal)
        td_line_dump_number(line, path->dump, id, "");
    td_timeline_unref(timeline);
}

/* A trace's path runs through whole networks, so only its ends show, and where it enters another step or rank. */
static bool is_worth_showing(const struct td_dump *dump, const td_ids *path, size_t i)
{
    enum { FIRST_ROWS = 6, LAST_ROWS = 3 };
    return !td_dump_format(dump)->has_journal || i < FIRST_ROWS || i + LAST_ROWS >= path->count ||
           path->count <= FIRST_ROWS + LAST_ROWS + 3 || !is_simultaneous(dump, path->items[i - 1], path->items[i]);
}

static void add_path(RichTextLines *out, const struct td_answer *answer)
{
    const struct td_diagnosis *diagnosis = &((const struct why *)answer->result)->diagnosis;
    td_ids rows = { 0 };
    for (size_t i = 0; i < diagnosis->path.count; i++)
        if (is_worth_showing(answer->dump, &diagnosis->path, i))
            TD_PUSH(rows, diagnosis->path.items[i]);
        else if (rows.count && TD_LAST(rows) != TD_NO_ID)
            TD_PUSH(rows, TD_NO_ID);
    const char *op_head = td_dump_format(answer->dump)->has_journal ? NULL : ""; /* a call site's name has its op */
    struct shown_path shown = { answer->dump, rich_text_keep(out, rows.items, rows.count * sizeof *rows.items) };
    rich_text_line(out);
    rich_text_printf(out, TD_HEADING,
                     diagnosis->path_guessed ? "Path, in part by time order, where the dump has no edges:" : "Path:");
    rich_text_table(out, &(struct td_table){ { { "" }, { op_head }, { "", true }, { "" } },
                                             rows.count,
                                             make_path_cell,
                                             rich_text_keep(out, &shown, sizeof shown),
                                             2,
                                             true });
    free(rows.items);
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
        td_line_headline(line, answer->dump, origin->id);
        rich_text_line(out);
        td_text_evidence(out, answer->dump, diagnosis, &why->evidence);
        td_text_fate(out, answer->dump, diagnosis);
    }
    if (diagnosis->path.count > 1)
        add_path(out, answer);
    if (origin->id == TD_NO_ID)
        td_text_unknowns(out, answer->dump, &diagnosis->census);
    if (why->about == TD_NO_ID) {
        td_text_harmless(out, answer->dump, diagnosis);
        td_text_job(out, diagnosis);
    }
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

static void add_reason(struct td_json *out, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                       const struct td_origin *origin)
{
    struct td_line line = { 0 };
    if (origin->id != TD_NO_ID)
        td_line_fate(&line, dump, diagnosis, origin);
    td_json_string(out, "reason", line.text.data);
    td_line_free(&line);
}

static void add_user_source(struct td_json *out, struct td_dump *dump, td_id id)
{
    struct td_timeline *timeline = id == TD_NO_ID ? NULL : td_datum_timeline(dump, id);
    td_frames frames = { 0 };
    td_dump_frames(dump, timeline ? td_timeline_stack(timeline, id) : 0, &frames);
    while (frames.count && TD_LAST(frames).library)
        frames.count--;
    if (frames.count) {
        td_json_open(out, "user_source", '{');
        td_json_string(out, "file", TD_LAST(frames).file);
        td_json_uint(out, "line", TD_LAST(frames).line);
        td_json_close(out, '}');
    } else {
        td_json_null(out, "user_source");
    }
    free(frames.items);
    td_timeline_unref(timeline);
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
    add_reason(out, answer->dump, diagnosis, &diagnosis->origin);
    td_json_open(out, "harmless", '[');
    for (size_t i = 0; i < diagnosis->harmless.count; i++) {
        const struct td_origin *origin = &diagnosis->harmless.items[i];
        struct td_timeline *timeline = td_datum_timeline(answer->dump, origin->id);
        td_json_open(out, NULL, '{');
        td_json_datum_keys(out, timeline, origin->id);
        td_json_uint(out, "times", origin->count);
        add_reason(out, answer->dump, diagnosis, origin);
        td_json_close(out, '}');
        td_timeline_unref(timeline);
    }
    td_json_close(out, ']');
    add_user_source(out, answer->dump, diagnosis->origin.id);
    if (!td_json_blame(out, answer->dump, diagnosis, err) ||
        !td_json_datums(out, "growth", answer->dump, why->evidence.growth.items, why->evidence.growth.count, true, err))
        return false;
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
               "Bad values that the dump proves harmless, such as an attention mask, are listed apart. In a trace it works back from the first harm, and names the step, the rank and the source line.",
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
