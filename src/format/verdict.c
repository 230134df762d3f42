#include "format/verdict.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "format/evidence_text.h"
#include "format/harm_text.h"
#include "format/labels.h"

#include <inttypes.h>

static const char *op_of(struct td_dump *dump, td_id id)
{
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    const char *op = td_timeline_op(timeline, td_datum(dump, id)->series);
    td_timeline_unref(timeline);
    return op;
}

void td_line_origin(struct td_line *line, struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    const char *op = op_of(dump, id);
    td_line_put(line, stats.nan || !td_stats_know(&stats, TD_KNOW_INF) ? TD_NAN : TD_INF,
                td_datum(dump, id)->health != TD_BAD ? "Unwritten memory"
                : stats.nan                          ? "NaN"
                : stats.pos_inf                      ? "inf"
                : stats.neg_inf                      ? "-inf"
                                                     : "NaN or inf");
    td_line_put(line, TD_PLAIN, op ? " from " : " in ");
    td_line_datum(line, dump, id, TD_BOLD);
    if (op)
        td_line_printf(line, TD_PLAIN, " (%s)", op);
}

void td_line_headline(struct td_line *line, struct td_dump *dump, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    td_line_origin(line, dump, id);
    if (!td_dump_format(dump)->has_journal) {
        const char *alias = datum->series->alias;
        if (alias && !td_ends(datum->series->name, alias))
            td_line_printf(line, TD_PLAIN, " (%s)", alias);
        td_line_when(line, dump, id, ", ");
        return;
    }
    if (td_dump_rank_count(dump) > 1)
        td_line_printf(line, TD_BOLD, ", rank %" PRIu32, datum->series->place->rank);
    td_line_printf(line, TD_PLAIN, ", step %" PRIu32, datum->run);
    if (datum->series->phase)
        td_line_printf(line, TD_PLAIN, ", %s", td_phase_name(datum->series->phase));
    td_line_dump_number(line, dump, id, ", ");
}

static void add_consumer(struct td_line *line, struct td_dump *dump, const struct td_ending *ending)
{
    if (ending->consumer != TD_NO_ID)
        td_line_datum(line, dump, ending->consumer, TD_PLAIN);
    else
        td_line_put(line, TD_PLAIN, ending->node ? ending->node->name : "a later op");
    const char *op = ending->node                   ? ending->node->op
                     : ending->consumer != TD_NO_ID ? op_of(dump, ending->consumer)
                                                    : NULL;
    if (op)
        td_line_printf(line, TD_PLAIN, " (%s)", op);
}

static void add_fate(struct td_line *line, struct td_dump *dump, const struct td_origin *origin)
{
    static const struct {
        enum td_end end;
        const char *before, *after; /* `after` is NULL if no op is named */
    } phrases[] = {
        { TD_END_DROPPED, "dropped by ", "" },
        { TD_END_SHAPE, "only its shape is read, by ", "" },
        { TD_END_FETCHED, "it reaches a result", NULL },
        { TD_END_STORED, "it is written to a variable by ", "" },
        { TD_END_ABSORBED, "it vanishes in ", ", which is finite but wrong" },
        { TD_END_UNSEEN, "nothing proves it harmless: the health of ", " is not recorded" },
        { TD_END_NO_GRAPH, "with no graph to follow, it is the earliest bad tensor in time order", NULL },
        { TD_END_UNUSED, "nothing proves it harmless: no recorded op drops it", NULL },
    };
    td_line_put(line, TD_PLAIN, origin->is_mask ? "a mask; " : "");
    if (origin->fates & TD_END_REPLACED) {
        td_line_put(line, TD_PLAIN, "it turns into NaN later, or meets other bad values");
        return;
    }
    if (origin->ending.end == TD_END_NO_GRAPH && !td_dump_format(dump)->has_clock) {
        td_line_put(line, TD_PLAIN,
                    "with no graph and no clock, \"first\" means little: it only comes first in the order of the files "
                    "and of the names in them");
        return;
    }
    for (size_t i = 0; i < TD_COUNT(phrases); i++) {
        if (phrases[i].end != origin->ending.end)
            continue;
        td_line_put(line, TD_PLAIN, phrases[i].before);
        if (phrases[i].after)
            add_consumer(line, dump, &origin->ending);
        td_line_put(line, TD_PLAIN, td_or(phrases[i].after, ""));
    }
}

void td_line_fate(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                  const struct td_origin *origin)
{
    if (td_dump_format(dump)->has_journal)
        td_line_harm(line, dump, diagnosis);
    else
        add_fate(line, dump, origin);
}

void td_text_fate(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_origin *origin = &diagnosis->origin;
    const char *label = origin->harmful ? "Harmful" : origin->fates & TD_END_REPLACED ? "Then" : "Harmless";
    if (td_dump_format(dump)->has_journal)
        td_text_blame(text, dump, diagnosis);
    else
        add_fate(td_text_labelled(text, label), dump, origin);
}

void td_text_harmless(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    if (!diagnosis->harmless.count)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Harmless:");
    for (size_t i = 0; i < diagnosis->harmless.count; i++) {
        const struct td_origin *origin = &diagnosis->harmless.items[i];
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "  ");
        td_line_origin(line, dump, origin->id);
        if (origin->count > 1)
            td_line_printf(line, TD_DIM, ", %" PRIu32 " times", origin->count);
        add_fate(rich_text_printf(text, TD_PLAIN, "    "), dump, origin);
    }
}

void td_line_no_origin(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_census *census = &diagnosis->census;
    uint64_t damaged = td_dump_damage_count(dump);
    if (diagnosis->blame.untraced)
        td_line_printf(line, TD_NAN, "Harm in step %" PRIu32 ", whose tensors cannot be read",
                       diagnosis->blame.harm.run);
    else if (census->unread.count)
        td_line_printf(line, TD_WARNING, "Cannot tell: %zu tensor%s could not be read", census->unread.count,
                       td_plural(census->unread.count));
    else if (td_diagnosis_is_blind(diagnosis))
        td_line_put(line, TD_WARNING, "Cannot tell: the dump records no health");
    else if (damaged)
        td_line_printf(line, TD_WARNING, "Cannot tell: %" PRIu64 " damaged record%s, and no fault in the rest", damaged,
                       td_plural(damaged));
    else if (td_dump_format(dump)->graph_only)
        td_line_put(line, TD_DIM, "No tensors: it is a bare graph, whose constants are not judged");
    else if (!census->tensors)
        td_line_put(line, TD_DIM, "No tensors");
    else
        td_line_put(line, TD_GOOD,
                    census->bad       ? "No harmful NaN or infinity"
                    : census->unknown ? "No NaN or infinity where health is recorded"
                                      : "No NaN or infinity");
}
