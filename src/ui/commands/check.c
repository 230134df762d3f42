/* check: count the bad tensors, and exit with the verdict. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/follow.h"
#include "format/evidence_text.h"
#include "format/harm_text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/unknowns.h"
#include "format/verdict.h"
#include "ui/engine/execute.h"

#include <inttypes.h>

enum { STRICT, EXCLUDE };
enum { CAUTIONS_SHOWN = 8 };

static const double QUIET_SECONDS = 1.5;

struct check {
    struct td_diagnosis diagnosis;
    struct td_evidence evidence;
    uint64_t damaged;
};

static bool has_finding(const struct td_call *call, const struct td_diagnosis *diagnosis)
{
    return diagnosis->origin.id != TD_NO_ID || diagnosis->blame.untraced ||
           (call->args[STRICT].text && diagnosis->census.bad);
}

/* Waits for a finding, or for a recorded job to end. Runs that are finished and found harmless are not looked at again.
 */
static bool watch(struct td_call *call, struct td_question question)
{
    uint64_t version = UINT64_MAX;
    double changed_at = 0;
    bool unwritten = false;
    for (question.only_finished = true;;) {
        bool changed = version != td_dump_version(call->dump), was_quiet = question.quiet;
        version = td_dump_version(call->dump);
        changed_at = changed ? td_now() : changed_at;
        question.quiet = td_now() - changed_at >= QUIET_SECONDS;
        if (changed || unwritten || question.quiet != was_quiet) {
            struct td_diagnosis diagnosis;
            bool ok = td_diagnose(call->dump, &question, &diagnosis, call->err), found = has_finding(call, &diagnosis);
            question.first_run = diagnosis.settled_runs;
            unwritten = diagnosis.census.unwritten;
            bool ended = diagnosis.job.steps && !diagnosis.job.unended.count && !diagnosis.job.missing.count;
            td_diagnosis_free(&diagnosis);
            if (!ok || found || (ended && question.quiet))
                return ok;
        }
        if (!td_dump_follow(call->dump, call->err))
            return false;
    }
}

/* Measures first, so that the diagnosis reads nothing a second time, and knows all cautions. */
static bool measure_all(struct td_call *call)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < td_dump_timeline_count(call->dump); i++) {
        struct td_timeline *timeline = td_dump_timeline(call->dump, i, call->err);
        ok =
            timeline && td_measure_datums(call->dump, timeline->by_time, timeline->count, TD_DEPTH_CAUTIONS, call->err);
        td_timeline_unref(timeline);
    }
    return ok;
}

/* Why the dump cannot be called clean, or NULL. The caller frees it. */
static char *doubt_about(struct td_dump *dump, const struct check *check)
{
    const td_ids *unread = &check->diagnosis.census.unread;
    const char *path = td_dump_path(dump), *advice = td_dump_format(dump)->health_advice;
    if (check->damaged)
        return td_sprintf("%s: %" PRIu64 " damaged record%s", path, check->damaged, td_plural(check->damaged));
    if (unread->count)
        return td_sprintf("%s: the values of %s%s could not be read", path,
                          td_datum(dump, *unread->items)->series->name, unread->count > 1 ? " and others" : "");
    if (td_diagnosis_is_blind(&check->diagnosis))
        return td_sprintf("%s: it records the health of no float tensor; %s", path,
                          td_or(advice, "none of them has stored values"));
    return NULL;
}

static void set_status(struct td_call *call, struct check *check)
{
    struct td_answer *answer = call->answer;
    bool found = has_finding(call, &check->diagnosis);
    check->damaged = td_dump_damage_count(call->dump);
    answer->subject = check->diagnosis.origin.id;
    answer->complaint = found ? NULL : doubt_about(call->dump, check);
    answer->status = found ? 1 : answer->complaint ? 2 : 0;
}

static bool run(struct td_call *call, void *result)
{
    struct check *check = result;
    const td_strings *patterns = &call->args[EXCLUDE].all;
    struct td_buffer any = { 0 };
    for (size_t i = 0; i < patterns->count; i++)
        if (*patterns->items[i]) /* an empty one, as from an unset variable, would be found in every name */
            td_buffer_printf(&any, patterns->count > 1 ? "%s(?:%s)" : "%s%s", any.length ? "|" : "",
                             patterns->items[i]);
    struct td_pattern *exclude;
    bool ok = td_pattern_optional(any.data, TD_ANYWHERE, &exclude, call->err),
         waits = td_dump_follows(call->dump) && !call->context->layout.screen && !call->context->session;
    td_buffer_free(&any);
    struct td_question question = { .about = TD_NO_ID, .exclude = exclude };
    ok = ok && (!waits || watch(call, question)) && (td_dump_format(call->dump)->has_journal || measure_all(call));
    question.whole = question.quiet = true;
    question.only_finished = td_dump_follows(call->dump) && !call->context->session;
    ok = ok && td_diagnose(call->dump, &question, &check->diagnosis, call->err) &&
         (check->diagnosis.origin.id == TD_NO_ID ||
          td_gather_evidence(call->dump, &check->diagnosis, &check->evidence, call->err));
    td_pattern_free(exclude);
    if (ok)
        set_status(call, check);
    return ok;
}

static void add_cautions(RichTextLines *text, struct td_dump *dump, const td_ids *ids, int kind)
{
    if (!ids->count)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_WARNING, "Warning: %zu %s", ids->count,
                     kind == TD_ALL_ZERO ? "tensor(s) are all zero:"
                                         : "float16 tensor(s) are close to overflow, within half of 65504:");
    for (size_t i = 0; i < TD_MIN(ids->count, CAUTIONS_SHOWN); i++) {
        struct td_stats stats = td_datum_known_stats(dump, ids->items[i]);
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "  ");
        td_line_datum(line, dump, ids->items[i], TD_PLAIN);
        if (kind == TD_NEAR_OVERFLOW)
            td_line_printf(line, TD_PLAIN, " reaches %s", td_figure(td_stats_magnitude(&stats)).text);
        td_line_when(line, dump, ids->items[i], ", ");
    }
    if (ids->count > CAUTIONS_SHOWN)
        rich_text_printf(text, TD_DIM, "  and %zu more", ids->count - CAUTIONS_SHOWN);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct check *check = answer->result;
    const struct td_diagnosis *diagnosis = &check->diagnosis;
    td_id named = diagnosis->origin.id != TD_NO_ID                    ? diagnosis->origin.id
                  : answer->status == 1 && !diagnosis->blame.untraced ? diagnosis->first_bad
                                                                      : TD_NO_ID;
    RichTextLines *out = rich_text_new();
    struct td_line *line = rich_text_line(out);
    if (named == TD_NO_ID) {
        td_line_no_origin(line, answer->dump, diagnosis);
    } else {
        td_line_headline(line, answer->dump, named);
    }
    if (diagnosis->origin.id != TD_NO_ID)
        td_text_evidence(out, answer->dump, diagnosis, &check->evidence);
    if (diagnosis->origin.id != TD_NO_ID && td_dump_format(answer->dump)->has_journal)
        td_text_fate(out, answer->dump, diagnosis);
    rich_text_printf(out, TD_PLAIN,
                     "%" PRIu64 " tensor%s: %" PRIu64 " bad, %" PRIu64 " of unknown health, %" PRIu64 " damaged",
                     diagnosis->census.tensors, td_plural(diagnosis->census.tensors), diagnosis->census.bad,
                     diagnosis->census.unknown, check->damaged);
    td_text_unknowns(out, answer->dump, &diagnosis->census);
    td_text_harmless(out, answer->dump, diagnosis);
    td_text_job(out, diagnosis);
    for (int kind = 0; kind < TD_CAUTIONS; kind++)
        add_cautions(out, answer->dump, &diagnosis->census.cautions[kind], kind);
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct check *check = answer->result;
    const struct td_diagnosis *diagnosis = &check->diagnosis;
    td_json_string(out, "path", td_dump_path(answer->dump));
    td_json_uint(out, "status", answer->status);
    td_json_uint(out, "tensors", diagnosis->census.tensors);
    td_json_uint(out, "bad", diagnosis->census.bad);
    td_json_uint(out, "unknown", diagnosis->census.unknown);
    td_json_uint(out, "damaged", check->damaged);
    td_json_unknowns(out, answer->dump, &diagnosis->census);
    td_json_string(out, "cause", *check->evidence.cause ? check->evidence.cause : NULL);
    return td_json_blame(out, answer->dump, diagnosis, err) &&
           td_json_datum(out, "first", answer->dump, diagnosis->first_bad, true, err) &&
           td_json_datum(out, "origin", answer->dump, diagnosis->origin.id, true, err) &&
           td_json_datums(out, "near_overflow", answer->dump, diagnosis->census.cautions[TD_NEAR_OVERFLOW].items,
                          diagnosis->census.cautions[TD_NEAR_OVERFLOW].count, false, err) &&
           td_json_datums(out, "all_zero", answer->dump, diagnosis->census.cautions[TD_ALL_ZERO].items,
                          diagnosis->census.cautions[TD_ALL_ZERO].count, false, err);
}

static void release(void *result)
{
    struct check *check = result;
    td_diagnosis_free(&check->diagnosis);
    td_evidence_free(&check->evidence);
}

const struct td_command td_cmd_check = {
    .name = "check",
    .summary = "Give the verdict of why as an exit status",
    .details = "The status is 1 on a harmful origin; else 2 if a record is damaged, stored values cannot be read, or no health is recorded; else 0. "
               "It also warns of float16 values close to overflow and of float tensors that are all zero. With "
               "--follow it waits until there is a finding, or a recorded job ends.",
    .example = "check --exclude mask",
    .params = {
        [STRICT] = { "--strict", NULL, TD_ARG_FLAG, NULL, "Fail on any bad tensor, harmless ones too" },
        [EXCLUDE] = { "--exclude", NULL, TD_ARG_TEXT, "REGEX", "Leave out the names that it is found in; may be repeated" },
    },
    .prose = true, .result_size = sizeof(struct check),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
