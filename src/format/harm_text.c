/* A trace's blame in words and in JSON. */
#include "format/harm_text.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/evidence_text.h"
#include "format/labels.h"

#include <inttypes.h>

enum { MOST_SHOWN = 8 };

static void add_victim(struct td_line *line, struct td_dump *dump, const struct td_blame *blame)
{
    const struct td_harm *harm = &blame->harm;
    const struct td_series *series = td_datum(dump, blame->harmed)->series;
    if (harm->kind == TD_HARM_ERROR) {
        td_line_printf(line, TD_PLAIN, "%s", td_or(harm->name, "an op"));
    } else if (harm->kind == TD_HARM_LOSS || series->role == TD_ROLE_LOSS) {
        td_line_put(line, TD_PLAIN, "the loss");
    } else if (td_equal(series->name, "result")) {
        td_line_printf(line, TD_PLAIN, "the result%s%s", harm->name ? " of " : "", td_or(harm->name, ""));
    } else {
        td_line_datum(line, dump, blame->harmed, TD_PLAIN);
    }
    td_line_printf(line, TD_PLAIN, " in step %" PRIu32, harm->run);
}

void td_line_harm(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_blame *blame = &diagnosis->blame;
    const struct td_harm *harm = &blame->harm;
    if (!diagnosis->origin.harmful) {
        td_line_put(line, TD_PLAIN, "no harm in the steps from there to here leads back to it");
        return;
    }
    td_id turn = harm->kind == TD_HARM_VANISHED ? blame->absorber : blame->became_nan;
    td_line_put(line, TD_PLAIN, "it ");
    if (turn != TD_NO_ID) {
        td_line_put(line, TD_PLAIN, harm->kind == TD_HARM_VANISHED ? "vanishes in " : "becomes NaN in ");
        td_line_datum(line, dump, turn, TD_PLAIN);
        td_line_put(line, TD_PLAIN, ", and ");
    }
    td_line_put(line, TD_PLAIN, harm->kind == TD_HARM_VANISHED ? "leaves " : "reaches ");
    add_victim(line, dump, blame);
    if (harm->rank != td_datum(dump, diagnosis->origin.id)->series->place->rank)
        td_line_printf(line, TD_PLAIN, " of rank %" PRIu32, harm->rank);
    if (harm->kind == TD_HARM_VANISHED)
        td_line_put(line, TD_PLAIN, " finite but wrong");
    if (harm->kind == TD_HARM_ERROR) {
        td_line_put(line, TD_PLAIN, ", which raises an error: ");
        td_line_add(line, TD_PLAIN, td_or(harm->error, ""), strcspn(td_or(harm->error, ""), "\n"));
    }
    if (blame->bad_loss_run != TD_NO_RUN)
        td_line_printf(line, TD_PLAIN, "; the loss is bad from step %" PRIu32, blame->bad_loss_run);
}

static void add_ranks(struct td_line *line, unsigned style, const td_ids *ranks)
{
    struct td_buffer names = { 0 };
    td_name_ranks(&names, ranks);
    td_line_put(line, style, names.data);
    td_buffer_free(&names);
}

static void add_rank_roles(RichTextLines *text, const struct td_blame *blame)
{
    const struct {
        const td_ids *ranks;
        unsigned style;
        const char *role;
    } roles[] = { { &blame->began, TD_BOLD, " began it" },
                  { &blame->received, TD_PLAIN, " only received it" },
                  { &blame->also_harmed, TD_PLAIN, " met harm, whose origin is not established" } };
    struct td_line *line = NULL;
    for (size_t i = 0; i < TD_COUNT(roles); i++) {
        if (!roles[i].ranks->count)
            continue;
        if (line)
            td_line_put(line, TD_PLAIN, "; ");
        line = line ? line : td_text_labelled(text, "Ranks");
        add_ranks(line, roles[i].style, roles[i].ranks);
        td_line_put(line, TD_PLAIN, roles[i].role);
    }
}

static void add_lack(struct td_line *line, struct td_dump *dump, struct td_missing lack)
{
    if (lack.gap == TD_GAP_MISSING_RANK) {
        td_line_printf(line, TD_WARNING, "what rank %" PRIu32 " sent is not in the trace", lack.rank);
        return;
    }
    if (lack.gap == TD_GAP_UNRECORDED) {
        td_line_put(line, TD_WARNING, "the op that wrote them was not recorded");
        return;
    }
    td_line_printf(line, TD_WARNING, "the ops of step %" PRIu32, lack.run);
    if (td_dump_rank_count(dump) > 1)
        td_line_printf(line, TD_WARNING, " of rank %" PRIu32, lack.rank);
    td_line_put(line, TD_WARNING, lack.gap == TD_GAP_DROPPED_STEP ? " were dropped" : " are cut or damaged");
}

static void add_lacks(RichTextLines *text, struct td_dump *dump, const struct td_blame *blame)
{
    if (blame->standing == TD_CUT_SHORT) {
        struct td_line *line = td_text_labelled(text, "Unknown");
        td_line_put(line, TD_WARNING, "where the bad values began: they are first seen here, and ");
        add_lack(line, dump, blame->lack);
    }
    for (size_t i = 0; i < TD_MIN(blame->lacks.count, MOST_SHOWN); i++) {
        struct td_missing lack = blame->lacks.items[i];
        if (lack.gap == blame->lack.gap && lack.rank == blame->lack.rank && lack.run == blame->lack.run)
            continue;
        struct td_line *line = td_text_labelled(text, "Unknown");
        td_line_put(line, TD_WARNING, "whether they began elsewhere too: ");
        add_lack(line, dump, lack);
    }
    if (blame->lacks.count > MOST_SHOWN)
        td_line_printf(td_text_labelled(text, ""), TD_DIM, "and %zu more", blame->lacks.count - MOST_SHOWN);
}

static void add_shell_word(struct td_buffer *out, const char *word)
{
    bool plain =
        *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%")];
    td_buffer_puts(out, plain ? " " : " '");
    for (; *word; word++)
        td_buffer_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    td_buffer_puts(out, plain ? "" : "'");
}

/* A tensor long after the fault leads back only as far as steps are kept, and recording that step would not help. */
static bool follows_earlier_harm(struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    enum td_standing standing = diagnosis->blame.standing;
    return (standing == TD_CUT_SHORT || standing == TD_WATCHED) &&
           diagnosis->job.first_harm_run < td_datum(dump, diagnosis->origin.id)->run;
}

/* The command that would record the step which the answer needs, or NULL. The caller frees it. */
static char *record_command(struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_blame *blame = &diagnosis->blame;
    bool dropped = blame->standing == TD_CUT_SHORT && blame->lack.gap == TD_GAP_DROPPED_STEP;
    if ((blame->standing != TD_WATCHED && !dropped) || follows_earlier_harm(dump, diagnosis))
        return NULL;
    struct td_buffer command = { 0 };
    uint32_t step = dropped ? blame->lack.run : td_datum(dump, diagnosis->origin.id)->run;
    td_buffer_printf(&command, "tensordbg record --steps %" PRIu32 ":%" PRIu64 " --", step, (uint64_t)step + 1);
    for (size_t i = 0; i < diagnosis->job.command.count; i++)
        add_shell_word(&command, diagnosis->job.command.items[i]);
    td_buffer_puts(&command, diagnosis->job.command.count ? "" : " COMMAND");
    return command.data;
}

static void add_witnesses(RichTextLines *text, struct td_dump *dump, const td_ids *witnesses)
{
    for (size_t i = 0; i < TD_MIN(witnesses->count, MOST_SHOWN); i++) {
        struct td_line *line = td_text_labelled(text, i ? "" : "Bad");
        td_line_datum(line, dump, witnesses->items[i], TD_PLAIN);
        td_line_put(line, TD_PLAIN, ": ");
        td_line_figures(line, dump, witnesses->items[i]);
    }
    if (witnesses->count > MOST_SHOWN)
        td_line_printf(td_text_labelled(text, ""), TD_DIM, "and %zu more", witnesses->count - MOST_SHOWN);
}

void td_text_blame(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_blame *blame = &diagnosis->blame;
    const char *op = td_datum(dump, diagnosis->origin.id)->series->op;
    add_witnesses(text, dump, &blame->witnesses);
    if (blame->replayed != TD_NO_ID)
        td_line_figures(td_text_labelled(text, "Replayed"), dump, blame->replayed);
    if (td_op_describe(td_dump_format(dump)->ops, op).kind == TD_OP_SUBGRAPH)
        td_line_printf(td_text_labelled(text, "Unknown"), TD_WARNING,
                       "where inside it the bad values began: %s is opaque, and recorded as one op", op);
    td_line_harm(td_text_labelled(text, diagnosis->origin.harmful ? "Harmful" : "Then"), dump, diagnosis);
    add_rank_roles(text, blame);
    add_lacks(text, dump, blame);
    if (follows_earlier_harm(dump, diagnosis)) {
        struct td_line *line = td_text_labelled(text, "Before");
        td_line_printf(line, TD_PLAIN, "the first harm is in step %" PRIu32 "; see ", diagnosis->job.first_harm_run);
        td_line_link(line, TD_ACCENT, "why", "why");
    }
    char *command = record_command(dump, diagnosis);
    if (command) {
        rich_text_line(text);
        rich_text_printf(text, TD_PLAIN, "%sTo find the op at fault, run:",
                         blame->standing == TD_WATCHED ? "That step was only watched. " : "");
        rich_text_printf(text, TD_ACCENT, "  %s", command);
    }
    free(command);
}

static void add_absent_ranks(RichTextLines *text, const td_ids *ranks, const char *state)
{
    if (!ranks->count)
        return;
    struct td_line *line = rich_text_printf(text, TD_PLAIN, "  ");
    add_ranks(line, TD_WARNING, ranks);
    td_line_printf(line, TD_WARNING, " %s %s", ranks->count == 1 ? "is" : "are", state);
}

void td_text_job(RichTextLines *text, const struct td_diagnosis *diagnosis)
{
    const struct td_job_summary *job = &diagnosis->job;
    bool clean = diagnosis->origin.id == TD_NO_ID;
    uint32_t watched = clean ? job->steps_without_ops : 0;
    bool missing = !clean && job->missing.count; /* else the list of damage has named them */
    if (!missing && !job->unended.count && !job->notes.count && !job->skipped_steps && !watched)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Notes:");
    if (missing)
        add_absent_ranks(text, &job->missing, "missing, so a fault that began or stayed there cannot be seen");
    add_absent_ranks(text, &job->unended,
                     "still running, or killed: what came after the end of the trace is not known");
    if (watched)
        rich_text_printf(text, TD_PLAIN,
                         "  %" PRIu32 " of %" PRIu32 " steps only watched: their ops were not looked at", watched,
                         job->steps);
    if (job->skipped_steps)
        rich_text_printf(text, TD_PLAIN, "  %" PRIu32 " step%s skipped for gradients that overflowed, which is no harm",
                         job->skipped_steps, td_plural(job->skipped_steps));
    for (size_t i = 0; i < TD_MIN(job->notes.count, MOST_SHOWN); i++)
        rich_text_printf(text, TD_PLAIN, "  %s", job->notes.items[i]);
    if (job->notes.count > MOST_SHOWN)
        rich_text_printf(text, TD_DIM, "  and %zu more", job->notes.count - MOST_SHOWN);
}

static bool add_harm_json(struct td_json *json, struct td_dump *dump, const struct td_blame *blame,
                          struct td_error *err)
{
    static const char *const kinds[] = {
        [TD_HARM_LOSS] = "loss",   [TD_HARM_STATE] = "state",       [TD_HARM_RESULT] = "result",
        [TD_HARM_ERROR] = "error", [TD_HARM_VANISHED] = "vanished", [TD_HARM_COMPILER] = "compiler",
    };
    td_json_open(json, "harm", '{');
    td_json_string(json, "kind", kinds[blame->harm.kind]);
    td_json_uint(json, "run", blame->harm.run);
    td_json_uint(json, "rank", blame->harm.rank);
    td_json_string(json, "error", blame->harm.error);
    bool ok = td_json_datum(json, "tensor", dump, blame->harmed, true, err) &&
              td_json_datum(json, "replayed", dump, blame->replayed, true, err);
    td_json_close(json, '}');
    return ok;
}

static void add_ranks_json(struct td_json *json, const char *key, const td_ids *ranks)
{
    td_json_open(json, key, '[');
    for (size_t i = 0; i < ranks->count; i++)
        td_json_uint(json, NULL, ranks->items[i]);
    td_json_close(json, ']');
}

static void add_job_json(struct td_json *json, const struct td_diagnosis *diagnosis)
{
    static const char *const gaps[] = {
        [TD_GAP_DROPPED_STEP] = "dropped", [TD_GAP_DAMAGED] = "damaged", [TD_GAP_MISSING_RANK] = "missing"
    };
    const struct td_blame *blame = &diagnosis->blame;
    td_json_open(json, "ranks", '{');
    add_ranks_json(json, "began", &blame->began);
    add_ranks_json(json, "received", &blame->received);
    add_ranks_json(json, "also_harmed", &blame->also_harmed);
    add_ranks_json(json, "missing", &diagnosis->job.missing);
    add_ranks_json(json, "unended", &diagnosis->job.unended);
    td_json_close(json, '}');
    td_json_open(json, "lacks", '[');
    for (size_t i = 0; i < blame->lacks.count; i++) {
        td_json_open(json, NULL, '{');
        td_json_string(json, "kind", gaps[blame->lacks.items[i].gap]);
        td_json_uint(json, "rank", blame->lacks.items[i].rank);
        td_json_uint(json, "run", blame->lacks.items[i].run);
        td_json_close(json, '}');
    }
    td_json_close(json, ']');
    td_json_uint(json, "skipped_steps", diagnosis->job.skipped_steps);
    td_json_open(json, "notes", '[');
    for (size_t i = 0; i < diagnosis->job.notes.count; i++)
        td_json_string(json, NULL, diagnosis->job.notes.items[i]);
    td_json_close(json, ']');
}

bool td_json_blame(struct td_json *json, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                   struct td_error *err)
{
    const struct td_blame *blame = &diagnosis->blame;
    bool found = diagnosis->origin.id != TD_NO_ID;
    char *command = record_command(dump, diagnosis);
    td_json_bool(json, "proven",
                 found && !diagnosis->origin.by_time && blame->standing != TD_CUT_SHORT &&
                     blame->standing != TD_WATCHED);
    td_json_string(json, "record", command);
    free(command);
    add_job_json(json, diagnosis);
    if (!td_json_datums(json, "watched", dump, blame->witnesses.items, blame->witnesses.count, true, err))
        return false;
    if (td_dump_format(dump)->has_journal && (diagnosis->origin.harmful || blame->untraced))
        return add_harm_json(json, dump, blame, err);
    td_json_null(json, "harm");
    return true;
}
