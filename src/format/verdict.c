#include "format/verdict.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "format/labels.h"
#include "format/numbers.h"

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
                stats.nan       ? "NaN"
                : stats.pos_inf ? "inf"
                : stats.neg_inf ? "-inf"
                                : "NaN or inf");
    td_line_put(line, TD_PLAIN, op ? " from " : " in ");
    td_line_datum(line, dump, id, TD_BOLD);
    if (op)
        td_line_printf(line, TD_PLAIN, " (%s)", op);
}

static struct td_line *labelled(RichTextLines *text, const char *label)
{
    return rich_text_printf(text, TD_DIM, "  %-9s ", label);
}

static void add_operand(struct td_line *line, const struct td_operand *operand)
{
    td_line_put(line, operand->dtype ? td_value_style(operand->value) : TD_DIM,
                operand->dtype ? td_number(operand->dtype, operand->value).text : "?");
}

static void add_element(RichTextLines *text, const char *op, const struct td_evidence *evidence)
{
    struct td_buffer index = { 0 };
    struct td_line *line = labelled(text, "First at");
    td_index_text(&evidence->shape, evidence->flat, &index);
    td_line_printf(line, TD_PLAIN, "%s: ", index.data);
    td_buffer_free(&index);
    for (size_t i = 0; evidence->elementwise && i < evidence->inputs.count; i++) {
        td_line_printf(line, TD_PLAIN, i ? ", " : "%s(", op);
        add_operand(line, &evidence->inputs.items[i]);
    }
    td_line_put(line, TD_PLAIN, evidence->elementwise && evidence->inputs.count ? ") = " : "");
    add_operand(line, &evidence->output);
}

static void add_inputs(RichTextLines *text, const struct td_timeline *timeline, const struct td_evidence *evidence)
{
    const struct td_node *node = td_timeline_node(timeline, td_datum(timeline->dump, evidence->output.id)->series);
    for (size_t i = 0; i < evidence->inputs.count; i++) {
        td_id id = evidence->inputs.items[i].id;
        char *label = td_sprintf("Input %zu", i);
        struct td_line *line = labelled(text, label);
        free(label);
        if (id == TD_NO_ID) {
            bool named = node && i < node->data[TD_INPUTS].count;
            td_line_printf(line, TD_DIM, "%s%snot recorded", named ? node->data[TD_INPUTS].items[i].node->name : "",
                           named ? ": " : "");
            continue;
        }
        td_line_datum(line, timeline->dump, id, TD_PLAIN);
        td_line_put(line, TD_PLAIN, ": ");
        td_line_figures(line, timeline->dump, id);
    }
}

void td_text_evidence(RichTextLines *text, struct td_dump *dump, const struct td_origin *origin,
                      const struct td_evidence *evidence)
{
    struct td_timeline *timeline = td_datum_timeline(dump, origin->id);
    const struct td_series *series = td_datum(dump, origin->id)->series;
    struct td_frame frame;
    if (*evidence->cause)
        td_line_put(labelled(text, "Cause"), TD_BOLD, evidence->cause);
    if (evidence->flat != TD_NOWHERE)
        add_element(text, td_op_plain_name(td_dump_format(dump)->ops, td_timeline_op(timeline, series)), evidence);
    if (td_dump_user_frame(dump, td_timeline_stack(timeline, origin->id), &frame)) {
        td_line_frame(labelled(text, "Made at"), &frame, TD_PLAIN);
        td_text_source_line(text, dump, &frame, 12);
    }
    if (series->place->origin)
        td_line_printf(labelled(text, "Graph"), TD_PLAIN, "%s (%s)", series->place->label, series->place->origin);
    add_inputs(text, timeline, evidence);
    td_line_figures(labelled(text, "Output"), dump, origin->id);
    if (origin->mask != TD_NO_ID)
        td_line_datum(labelled(text, "Mask"), dump, origin->mask, TD_PLAIN);
    td_timeline_unref(timeline);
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

void td_line_fate(struct td_line *line, struct td_dump *dump, const struct td_origin *origin)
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
        td_line_fate(rich_text_printf(text, TD_PLAIN, "    "), dump, origin);
    }
}

void td_line_no_origin(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis)
{
    const struct td_census *census = &diagnosis->census;
    uint64_t damaged = td_dump_damage_count(dump);
    if (census->unread.count)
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
