/* Where the evidence for a diff's conclusion is weak, in words. */
#include "core/analysis/diff/ops/call_keys.h"
#include "core/dump/journal.h"
#include "format/numbers.h"
#include "ui/commands/diff/diff.h"

#include <inttypes.h>

static char *doubt_in_words(enum td_doubt doubt, const char *name, double error)
{
    switch (doubt) {
    case TD_DOUBT_NO_HISTORY:
        return td_sprintf("Too little comes before %s to show how rounding grows, and in a deep model it can grow this "
                          "far. Save earlier tensors too.",
                          name);
    case TD_DOUBT_HIDDEN_FORMAT:
        return td_sprintf("Rounding explains the error of %s only if a side computed it in a 16-bit format.", name);
    case TD_DOUBT_NAME_ORDER:
        return td_strdup("The tensors are stored in the order of their names. If they are activations, the fault may "
                         "enter at one that was computed earlier.");
    case TD_DOUBT_GUESSED_PAIR:
        return td_sprintf("The partner of %s is a guess.", name);
    case TD_DOUBT_LOWER_BOUND:
        return td_sprintf("Only summaries of %s were compared, so its error may be much larger.", name);
    case TD_DOUBT_LARGE_NOISE:
        return td_sprintf("The error grows to %s at %s without a jump, which could hide a fault.",
                          td_rounded(error, 2).text, name);
    case TD_DOUBT_PEAK:
        return td_sprintf("A few elements of %s are far off, which rounding seldom does. See --pair.", name);
    case TD_DOUBT_FLIPPED:
        return td_sprintf("Some integers of %s differ, as where rounding tips a close choice.", name);
    case TD_DOUBT_AMPLIFIED:
        return td_sprintf("The error grows to %s at %s, though both sides seem to call that op alike.",
                          td_rounded(error, 2).text, name);
    default:
        return td_sprintf("%s was given another number, but its error is no larger than rounding leaves.", name);
    }
}

/* The first run without ops that comes no later than `last`, or UINT32_MAX. */
static uint32_t first_run_without_ops(struct td_dump *dump, uint32_t last)
{
    struct td_journal journal = { 0 };
    if (td_dump_format(dump)->has_journal)
        td_dump_journal(dump, td_dump_first_rank(dump), &journal);
    size_t run = 0, end = TD_MIN(journal.steps.count, (size_t)last + 1);
    while (run < end && journal.steps.items[run].has_ops && !journal.steps.items[run].dropped)
        run++;
    td_journal_free(&journal);
    return run < end ? run : UINT32_MAX;
}

static void doubt_coverage(const struct td_answer *answer, struct td_diff_result *result)
{
    const struct td_diff *diff = &result->diff;
    td_id culprit = diff->judgement.culprit;
    uint32_t last = culprit == TD_NO_ID ? UINT32_MAX - 1 : td_datum(answer->dump, culprit)->run;
    uint32_t bare =
        TD_MIN(first_run_without_ops(result->dumps[0], last), first_run_without_ops(result->dumps[1], last));
    if (bare != UINT32_MAX && result->run_by_run && diff->different)
        TD_PUSH(result->doubts, td_sprintf("The ops of run %" PRIu32 " are not in both traces. To compare them, record "
                                           "with --steps %" PRIu32 ":%" PRIu32 ".",
                                           bare, bare, bare + 1));
    if (answer->args[TD_DIFF_RANK].text && !answer->args[TD_DIFF_OTHER].text && diff->different &&
        !answer->args[TD_DIFF_INCLUDE].text)
        TD_PUSH(result->doubts, td_strdup("Ranks that are given different batches or shards differ by design. Choose "
                                          "what should agree with --include."));
    if (culprit != TD_NO_ID)
        return;
    size_t unpaired = 0;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < diff->unpaired[side].count; i++)
            unpaired += !td_is_copy(result->dumps[side], diff->unpaired[side].items[i]);
    if (unpaired)
        TD_PUSH(result->doubts,
                td_sprintf("%zu tensor%s had no partner to be compared with.", unpaired, td_plural(unpaired)));
    if (answer->complaint)
        TD_PUSH(result->doubts, td_strdup("Not everything could be read."));
}

void td_diff_list_doubts(const struct td_answer *answer, struct td_diff_result *result)
{
    const struct td_judgement *judgement = &result->diff.judgement;
    for (enum td_doubt doubt = 0; doubt < TD_DOUBTS; doubt++) {
        if (judgement->doubts[doubt] == TD_NO_PAIR)
            continue;
        const struct td_pair *pair = td_diff_pair(result, judgement->doubts[doubt]);
        TD_PUSH(result->doubts, doubt_in_words(doubt, td_datum(answer->dump, pair->a)->series->name, pair->error));
    }
    const struct td_oddity *oddity = td_oddity_of_suspect(&result->diff);
    if (oddity && !oddity->proven)
        TD_PUSH(result->doubts, td_strdup("With two layers, it may be the other one that is wrong."));
    if (judgement->conclusion != TD_NO_CONCLUSION && !answer->args[TD_DIFF_PAIR].text)
        doubt_coverage(answer, result);
}
