/* The head of a diff's text: the conclusion, the evidence for it, and how the two programs or models differ. */
#include "format/labels.h"
#include "format/numbers.h"
#include "ui/commands/diff/diff.h"
#include "ui/commands/diff/error_plot.h"

#include <inttypes.h>
#include <math.h>

enum { LABEL_WIDTH = 17, MOST_LISTED = 10 };

static struct td_line *add_label(RichTextLines *text, const char *label)
{
    return rich_text_printf(text, TD_DIM, "  %-*s", LABEL_WIDTH, label);
}

static bool frame_of(struct td_dump *dump, td_id id, struct td_frame *frame)
{
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    bool found = td_dump_user_frame(dump, td_timeline_stack(timeline, id), frame);
    td_timeline_unref(timeline);
    return found;
}

/* A library's line is shown too where the op was called from one. */
void td_diff_add_source(RichTextLines *text, struct td_dump *dump, td_id id, const char *label)
{
    struct td_frame own;
    td_frames frames = { 0 };
    if (!frame_of(dump, id, &own))
        return;
    if (td_dump_format(dump)->has_journal)
        td_dump_frames(dump, td_datum(dump, id)->stack, &frames);
    if (frames.count && TD_LAST(frames).library && !own.library) {
        td_line_frame(add_label(text, label), &TD_LAST(frames), TD_PLAIN);
        td_text_source_line(text, dump, &TD_LAST(frames), LABEL_WIDTH + 2);
        label = "Called from";
    }
    td_line_frame(add_label(text, label), &own, TD_PLAIN);
    td_text_source_line(text, dump, &own, LABEL_WIDTH + 2);
    free(frames.items);
}

/* "NAME at train.py:20". The other dump's lines are no links, as commands act on this one. */
static void add_op(struct td_line *line, const struct td_diff_result *result, int side, td_id id)
{
    struct td_frame frame;
    td_line_put(line, TD_PLAIN, td_datum(result->dumps[side], id)->series->name);
    if (!frame_of(result->dumps[side], id, &frame))
        return;
    td_line_put(line, TD_DIM, " at ");
    if (side)
        td_line_printf(line, TD_PLAIN, "%s:%" PRIu32, td_base_name(td_or(frame.file, "?")), frame.line);
    else
        td_line_frame(line, &frame, TD_PLAIN);
}

static void add_fork_side(struct td_line *line, const struct td_diff_result *result, const struct td_fork *fork,
                          int side)
{
    if (fork->kind == TD_FORK_OPS) {
        add_op(line, result, side, fork->ops[side]);
        if (fork->counts[side] > 1)
            td_line_printf(line, TD_PLAIN, ", and %" PRIu32 " more", fork->counts[side] - 1);
    } else if (fork->kind == TD_FORK_NUMBER) {
        td_line_put(line, TD_PLAIN, isnan(fork->numbers[side]) ? "none" : td_rounded(fork->numbers[side], 7).text);
    } else {
        add_op(line, result, side, fork->writers[side]);
    }
}

/* What one call was given on either side. */
static void add_operands(struct td_line *line, const struct td_diff_result *result, const struct td_fork *fork)
{
    td_line_put(line, TD_PLAIN, fork->kind == TD_FORK_NUMBER ? "is given " : "reads ");
    for (int side = 0; side < 2; side++) {
        add_fork_side(line, result, fork, side);
        td_line_put(line, TD_PLAIN, side ? " there" : " here, but ");
    }
}

void td_diff_add_forks(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    if (!diff->forks.count)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Where the programs take different paths (%zu):", diff->forks.count);
    for (size_t i = 0; i < TD_MIN(diff->forks.count, MOST_LISTED); i++) {
        const struct td_fork *fork = &diff->forks.items[i];
        struct td_line *line = NULL;
        for (int side = 0; fork->kind == TD_FORK_OPS && side < 2; side++)
            if (fork->counts[side])
                add_fork_side(line = rich_text_printf(text, TD_DIM, "  %-12s",
                                                      !side             ? "Only here"
                                                      : fork->counts[0] ? "  and there"
                                                                        : "Only there"),
                              result, fork, side);
        if (!line) {
            add_op(line = rich_text_printf(text, TD_DIM, "  %-12s", "Both"), result, 0, fork->ops[0]);
            td_line_put(line, TD_PLAIN, " ");
            add_operands(line, result, fork);
        }
        if (fork->repeats)
            td_line_printf(line, TD_DIM, ", %" PRIu32 " times", fork->repeats + 1);
    }
    if (diff->forks.count > MOST_LISTED)
        rich_text_printf(text, TD_DIM, "  and %zu more, which --json lists", diff->forks.count - MOST_LISTED);
}

static void add_oddity(RichTextLines *text, const struct td_diff_result *result, const struct td_oddity *oddity)
{
    td_diff_add_pairing(text, "Values match as", result, &oddity->found);
    td_diff_add_pairing(text, "The pattern is", result, &oddity->expected);
}

void td_diff_add_oddities(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    if (diff->oddities.count <= (td_oddity_of_suspect(diff) != NULL))
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Pairs that break the pattern of their layers (%zu):", diff->oddities.count);
    for (size_t i = 0; i < TD_MIN(diff->oddities.count, MOST_LISTED); i++)
        add_oddity(text, result, &diff->oddities.items[i]);
    if (diff->oddities.count > MOST_LISTED)
        rich_text_printf(text, TD_DIM, "  and %zu more, which --json lists", diff->oddities.count - MOST_LISTED);
}

static void add_jump(RichTextLines *text, const struct td_diff_result *result)
{
    const struct td_judgement *judgement = &result->diff.judgement;
    const struct td_pair *pair = td_diff_pair(result, judgement->suspect);
    if (isfinite(pair->error)) {
        td_line_printf(add_label(text, "L2 error"), TD_PLAIN, "%s, where %s %s", td_rounded(pair->error, 2).text,
                       judgement->by_inputs ? "its inputs and rounding explain" : "rounding explains",
                       td_rounded(judgement->noise, 2).text);
    } else {
        td_line_put(add_label(text, "Differs in"), TD_PLAIN,
                    pair->verdict == TD_SHAPES_DIFFER  ? "its shape"
                    : pair->verdict == TD_KINDS_DIFFER ? "being strings or numbers"
                    : pair->roundoff == 0              ? "its strings or its size"
                                                       : "its NaNs or infinities");
    }
    if (pair->basis != TD_BY_CALL_SITE && (pair->basis != TD_BY_SAME_NAME || pair->transform))
        td_diff_add_pairing(text, "Paired as", result, pair);
    if (pair->basis == TD_BY_VALUES && pair->error > 0.5)
        td_line_put(add_label(text, "Cause"), TD_PLAIN,
                    "it holds the same values, in an order that no transposition gives");
}

static void add_fault(RichTextLines *text, const struct td_answer *answer)
{
    static const char *const oddities[] = { [TD_ODD_AXES] = "it needs another order of axes than in the other layers",
                                            [TD_ODD_PARTNER] = "it pairs with another tensor than in the other layers",
                                            [TD_ODD_LAYER] = "it pairs with the wrong layer" };
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    const struct td_oddity *oddity = td_oddity_of_suspect(diff);
    td_id culprit = diff->judgement.culprit, suspect = td_diff_pair(result, diff->judgement.suspect)->a;
    td_diff_add_datum(rich_text_printf(text, TD_NAN | TD_BOLD, "A fault enters at "), answer, culprit,
                      culprit == suspect);
    td_diff_add_source(text, answer->dump, culprit, "Made at");
    if (oddity) {
        td_line_put(add_label(text, "Cause"), TD_PLAIN, oddities[oddity->kind]);
        add_oddity(text, result, oddity);
        return;
    }
    if (culprit != suspect) {
        td_diff_add_datum(add_label(text, "Shows first at"), answer, suspect, true);
        td_diff_add_source(text, answer->dump, suspect, "");
    }
    add_jump(text, result);
    const char *own = td_datum(answer->dump, suspect)->series->op;
    const char *other = td_datum(result->dumps[1], td_diff_pair(result, diff->judgement.suspect)->b)->series->op;
    if (diff->has_cause) {
        struct td_line *line = add_label(text, "Cause");
        td_line_put(line, TD_PLAIN, "it ");
        add_operands(line, result, &diff->cause);
    } else if (own && other && !td_equal(own, other)) {
        td_line_printf(add_label(text, "Cause"), TD_PLAIN, "the other side runs %s in its place", other);
    }
}

static void add_rounding(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    const struct td_judgement *judgement = &result->diff.judgement;
    td_line_put(rich_text_printf(text, TD_GOOD | TD_BOLD, "Rounding only"), TD_PLAIN,
                ": no fault shows above the noise");
    if (judgement->worst == TD_NO_PAIR)
        return;
    const struct td_pair *worst = td_diff_pair(result, judgement->worst);
    struct td_line *line = add_label(text, "L2 error");
    td_line_printf(line, TD_PLAIN, "grows to %s at ", td_rounded(worst->error, 2).text);
    td_diff_add_datum(line, answer, worst->a, true);
    if (judgement->largest > 2 * worst->error)
        td_line_printf(add_label(text, "Set aside"), TD_PLAIN,
                       "up to %s where rounding is magnified, as in values near zero%s",
                       td_rounded(judgement->largest, 2).text,
                       td_dump_format(answer->dump)->has_journal ? " and in gradients" : "");
    td_line_printf(add_label(text, "One rounding"), TD_PLAIN, "leaves up to %s in the coarsest format used",
                   td_rounded(judgement->roundoff, 2).text);
}

/* A fault in a long trace is drawn with its own run, so that the jump stays in sight. */
static void add_plot(RichTextLines *text, const struct td_diff_result *result, const struct td_layout *layout)
{
    const struct td_diff *diff = &result->diff;
    size_t suspect = diff->judgement.suspect, first = 0, end = diff->pairs.count;
    if (suspect != TD_NO_PAIR && result->run_by_run) {
        uint32_t run = td_datum(result->dumps[0], td_diff_pair(result, suspect)->a)->run;
        while (td_datum(result->dumps[0], td_diff_pair(result, first)->a)->run != run)
            first++;
        while (td_datum(result->dumps[0], td_diff_pair(result, end - 1)->a)->run != run)
            end--;
    }
    float *errors = td_calloc(end - first, sizeof *errors);
    for (size_t i = first; i < end; i++)
        errors[i - first] = td_diff_pair(result, i)->error;
    td_add_error_plot(text, errors, end - first, suspect == TD_NO_PAIR ? SIZE_MAX : suspect - first, layout);
    free(errors);
}

void td_diff_add_conclusion(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout)
{
    const struct td_diff_result *result = answer->result;
    enum td_conclusion conclusion = result->diff.judgement.conclusion;
    if (conclusion == TD_FAULT)
        add_fault(text, answer);
    else if (conclusion == TD_ROUNDING)
        add_rounding(text, answer);
    else if (conclusion == TD_SAME)
        td_line_put(rich_text_printf(text, TD_GOOD | TD_BOLD, "The same"), TD_PLAIN, ": no pair differs");
    else
        rich_text_printf(text, TD_WARNING, "No conclusion: nothing was compared");
    for (size_t i = 0; i < result->doubts.count; i++)
        td_line_put(add_label(text, "Doubt"), TD_WARNING, result->doubts.items[i]);
    if (result->diff.different)
        add_plot(text, result, layout);
}
