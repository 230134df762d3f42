#include "ui/commands/live/stop_page.h"

#include "core/analysis/diagnosis/diagnosis.h"
#include "core/base/text.h"
#include "core/dump/dump.h"
#include "core/dump/ranks.h"
#include "ui/engine/job_state.h"

/* On the screen, commands that were typed ahead wait this long for the stop that they are meant for. */
static const double TYPE_AHEAD_SECONDS = 1;

bool td_call_needs_job(struct td_call *call)
{
    return call->context->session ||
           td_fail(call->err, "%s needs a running job, as in \"tensordbg debug -- python train.py\"",
                   call->answer->command->name);
}

bool td_drive_job(struct td_call *call, struct td_goal goal, struct td_stop_page *page)
{
    const struct td_context *context = call->context;
    struct td_error none;
    struct td_run run;
    if (td_dump_run(call->dump, context->rank, context->run, &run, &none)) {
        goal.process = run.count ? td_datum_address(call->dump, run.ids[0]).process : NULL;
        td_timeline_unref(run.timeline);
    }
    /* A script cannot know that the job has ended, so it gets that as the stop. */
    if (!td_session_resume(context->session, goal, call->err) &&
        (context->layout.screen || td_session_status(context->session).state != TD_JOB_ENDED))
        return false;
    if (!context->layout.screen || call->answer->redirect)
        return td_session_wait(context->session, call->err) && td_stop_page_fill(call, page);
    call->answer->show = TD_SHOW_MESSAGE;
    return td_session_wait_for(context->session, TYPE_AHEAD_SECONDS, call->err);
}

/* At harm the op to look at is the one that began it. */
static bool move_to_origin(struct td_call *call, struct td_stop_page *page)
{
    struct td_diagnosis diagnosis;
    bool ok = td_diagnose(call->dump, &(struct td_question){ .about = TD_NO_ID }, &diagnosis, call->err);
    if (ok && diagnosis.origin.id != TD_NO_ID && td_datum(call->dump, diagnosis.origin.id)->run == page->run)
        page->tensor = diagnosis.origin.id;
    td_diagnosis_free(&diagnosis);
    return ok;
}

/* An op's outputs are recorded one after another, by rising slot. */
static bool follows_in_op(struct td_dump *dump, td_id before, td_id after)
{
    const struct td_series *a = td_datum(dump, before)->series, *b = td_datum(dump, after)->series;
    return a->node == b->node && a->slot < b->slot;
}

static void find_outputs(struct td_dump *dump, const struct td_run *run, struct td_stop_page *page)
{
    size_t first = run->count;
    while (first && run->ids[--first] != page->tensor)
        continue;
    size_t end = first + 1;
    while (first && follows_in_op(dump, run->ids[first - 1], run->ids[first]))
        first--;
    while (end < run->count && follows_in_op(dump, run->ids[end - 1], run->ids[end]))
        end++;
    for (size_t i = first; i < TD_MIN(end, run->count); i++)
        TD_PUSH(page->outputs, run->ids[i]);
}

/* The trace has the text as it was when the program ran, but only of the files in which an op has. */
static void read_source(struct td_dump *dump, struct td_stop_page *page)
{
    struct td_error ignored;
    if (td_dump_source_lines(dump, page->file, &page->source, &ignored) && page->source.count)
        return;
    char *text = td_file_load(page->file, NULL, &ignored);
    for (const char *at = text; at && *at;)
        TD_PUSH(page->source, td_take_line(&at));
    free(text);
}

static void find_source(struct td_dump *dump, struct td_stop_page *page)
{
    struct td_frame frame = { page->status.stop.file, .line = page->status.stop.line };
    if (page->tensor != TD_NO_ID && page->status.stop.reason != TD_STOP_INTERRUPT)
        td_dump_user_frame(dump, td_datum(dump, page->tensor)->stack, &frame);
    if (!frame.file || !*frame.file)
        return;
    page->file = td_strdup(frame.file);
    page->line = frame.line;
    read_source(dump, page);
}

/* What the list selects where the stop is at no tensor. */
static td_id loss_or_last(struct td_dump *dump, const struct td_run *run)
{
    for (uint32_t i = run->count; i--;)
        if (td_datum(dump, run->ids[i])->series->role == TD_ROLE_LOSS)
            return run->ids[i];
    return run->count ? run->ids[run->count - 1] : TD_NO_ID;
}

bool td_stop_page_fill(struct td_call *call, struct td_stop_page *page)
{
    struct td_dump *dump = call->dump;
    struct td_answer *answer = call->answer;
    const struct td_job_stop *stop = &page->status.stop;
    page->session = call->context->session;
    page->status = td_session_status(page->session);
    page->tensor = TD_NO_ID;
    bool is_held = page->status.state == TD_JOB_HELD;
    if (!td_dump_refresh(dump, call->err))
        return false;
    td_id last = is_held && stop->has_datum && td_dump_format(dump)->has_journal
                     ? td_dump_datum_at(dump, (struct td_datum_address){ stop->process, stop->segment, stop->position })
                     : TD_NO_ID;
    page->rank = last != TD_NO_ID                               ? td_datum(dump, last)->series->place->rank
                 : td_rank_run_count(dump, call->context->rank) ? call->context->rank
                                                                : td_dump_first_rank(dump);
    if (stop->reason == TD_STOP_RUN && td_rank_run_count(dump, call->context->rank) > stop->step)
        page->rank = call->context->rank; /* whichever was the first to end the step */
    page->run = TD_MIN(is_held ? stop->step : UINT32_MAX, TD_MAX(td_rank_run_count(dump, page->rank), 1) - 1);
    page->tensor = stop->reason == TD_STOP_START || stop->reason == TD_STOP_RUN ? TD_NO_ID : last;
    if (is_held && stop->reason == TD_STOP_HARM && !move_to_origin(call, page))
        return false;
    if (page->tensor != TD_NO_ID)
        page->rank = td_datum(dump, page->tensor)->series->place->rank;
    td_timeline_unref(answer->run.timeline);
    if (!td_dump_run(dump, page->rank, page->run, &answer->run, call->err))
        return false;
    answer->moves_run = true;
    answer->subject = call->context->layout.screen ? loss_or_last(dump, &answer->run) : TD_NO_ID;
    if (page->tensor != TD_NO_ID && td_datum(dump, page->tensor)->run == page->run) {
        answer->subject = page->tensor;
        td_datum_inputs(dump, page->tensor, &page->inputs);
        find_outputs(dump, &answer->run, page);
    }
    if (is_held)
        find_source(dump, page);
    return true;
}

void td_stop_page_release(void *result)
{
    struct td_stop_page *page = result;
    free(page->inputs.items);
    free(page->outputs.items);
    free(page->file);
    td_strings_free(&page->source);
}

bool td_stop_json(struct td_json *json, struct td_dump *dump, const struct td_stop_page *page, struct td_error *err)
{
    const struct td_job_stop *stop = &page->status.stop;
    bool ended = page->status.state == TD_JOB_ENDED;
    if (!ended && page->status.state != TD_JOB_HELD) {
        td_json_null(json, "stopped");
        return true;
    }
    td_json_open(json, "stopped", '{');
    td_json_string(json, "reason", td_stop_reason_name(stop->reason));
    bool ok = td_json_datum(json, "tensor", dump, page->tensor, true, err);
    td_json_uint(json, "run", ended ? page->run : stop->step);
    td_json_uint(json, "rank", page->rank);
    td_json_uint_if(json, "breakpoint", stop->breakpoint, stop->breakpoint);
    td_json_uint_if(json, "status", ended, td_exit_status(&page->status.ending));
    td_json_string(json, "file", page->file);
    td_json_uint_if(json, "line", page->file, page->line);
    td_json_close(json, '}');
    return ok;
}

bool td_stop_page_json(const struct td_answer *answer, struct td_json *json, struct td_error *err)
{
    const struct td_stop_page *page = answer->result;
    bool ok = td_stop_json(json, answer->dump, page, err);
    td_json_open(json, "inputs", '[');
    for (size_t i = 0; ok && i < page->inputs.count; i++)
        ok = td_json_datum(json, NULL, answer->dump, page->inputs.items[i].id, true, err);
    td_json_close(json, ']');
    return ok && td_json_datums(json, "outputs", answer->dump, page->outputs.items, page->outputs.count, true, err);
}
