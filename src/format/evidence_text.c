/* Laying out the evidence, with the source lines around the op. */
#include "format/evidence_text.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "format/labels.h"
#include "format/numbers.h"

#include <inttypes.h>

enum { LABEL_WIDTH = 9, LINES_BEFORE = 2, LINES_AFTER = 1, MOST_INPUTS = 6 };

struct td_line *td_text_labelled(RichTextLines *text, const char *label)
{
    return rich_text_printf(text, TD_DIM, "  %-*s ", LABEL_WIDTH, label);
}

static void add_operand(struct td_line *line, const struct td_operand *operand)
{
    enum { LONGEST_NUMBER = 12 };
    if (!operand->dtype) {
        td_line_put(line, TD_DIM, "?");
        return;
    }
    struct td_word word = td_number(operand->dtype, operand->value);
    if (operand->is_number && word.length > LONGEST_NUMBER)
        word = td_rounded(operand->value.real, 6);
    td_line_put(line, td_value_style(operand->value), word.text);
}

static void add_element(RichTextLines *text, const char *op, const struct td_evidence *evidence)
{
    struct td_buffer index = { 0 };
    struct td_line *line = td_text_labelled(text, "First at");
    td_index_text(&evidence->shape, evidence->flat, &index);
    td_line_printf(line, TD_PLAIN, "%s: ", index.data);
    td_buffer_free(&index);
    bool formula = false;
    for (size_t i = 0; evidence->elementwise && i < evidence->inputs.count; i++)
        formula |= evidence->inputs.items[i].dtype != NULL;
    for (size_t i = 0; formula && i < evidence->inputs.count; i++) {
        td_line_printf(line, TD_PLAIN, i ? ", " : "%s(", op);
        add_operand(line, &evidence->inputs.items[i]);
    }
    td_line_put(line, TD_PLAIN, formula ? ") = " : "");
    add_operand(line, &evidence->output);
}

static bool is_blank(const char *line)
{
    return !*td_skip_blanks(line);
}

/* The frame's line and its neighbours, up to a blank one and without the indent that they share. */
static void add_source_lines(RichTextLines *text, struct td_dump *dump, const struct td_frame *frame)
{
    td_strings lines = { 0 };
    struct td_error ignored;
    size_t at = (size_t)frame->line - 1, first = at, last = at, indent = SIZE_MAX;
    if (frame->file && td_dump_source_lines(dump, frame->file, &lines, &ignored) && at < lines.count) {
        while (first && at - first < LINES_BEFORE && !is_blank(lines.items[first - 1]))
            first--;
        while (last + 1 < lines.count && last - at < LINES_AFTER && !is_blank(lines.items[last + 1]))
            last++;
        for (size_t i = first; i <= last; i++)
            indent = TD_MIN(indent, strspn(lines.items[i], " \t"));
        for (size_t i = first; i <= last; i++) {
            struct td_line *line = rich_text_printf(text, TD_DIM, "    %c%5zu  ", i == at ? '>' : ' ', i + 1);
            td_line_put(line, i == at ? TD_ACCENT : TD_DIM, lines.items[i] + indent);
        }
    }
    td_strings_free(&lines);
}

/* A library's file goes by its path within the packages, and any other by its name, if no other file has that. */
static const char *short_path(struct td_dump *dump, const struct td_frame *frame)
{
    const char *packages = strstr(frame->file, "-packages/"), *name = td_base_name(frame->file);
    if (frame->library)
        return packages ? packages + strlen("-packages/") : frame->file;
    td_frames files = { 0 };
    size_t namesakes = 0;
    td_dump_source_files(dump, &files);
    for (size_t i = 0; i < files.count; i++)
        namesakes += td_equal(td_base_name(files.items[i].file), name);
    free(files.items);
    return namesakes > 1 ? frame->file : name;
}

static void add_place(struct td_line *line, struct td_dump *dump, const struct td_frame *frame)
{
    if (frame->file && td_dump_format(dump)->has_journal)
        td_line_frame_as(line, frame, short_path(dump, frame), TD_PLAIN);
    else
        td_line_frame(line, frame, TD_PLAIN);
}

static void add_frame(RichTextLines *text, struct td_dump *dump, const char *label, const struct td_frame *frame)
{
    struct td_line *line = td_text_labelled(text, label);
    add_place(line, dump, frame);
    if (frame->function && *frame->function != '<')
        td_line_printf(line, TD_PLAIN, " in %s", frame->function);
    add_source_lines(text, dump, frame);
}

static void add_source(RichTextLines *text, struct td_dump *dump, uint32_t stack)
{
    struct td_frame source, own;
    if (!td_dump_source_frame(dump, stack, &source))
        return;
    add_frame(text, dump, td_dump_format(dump)->has_journal ? "Source" : "Made at", &source);
    if (source.library && td_dump_user_frame(dump, stack, &own) && !own.library)
        add_frame(text, dump, "Your line", &own);
}

static void add_figures(struct td_line *line, struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    td_line_datum(line, dump, id, TD_PLAIN);
    if (td_dump_format(dump)->has_journal)
        td_line_dump_number(line, dump, id, ", ");
    td_line_put(line, TD_PLAIN, ": ");
    td_line_figures(line, dump, id);
    if (td_dump_format(dump)->has_journal && stats.zero && stats.size > 1 && td_stats_have_range(&stats))
        td_line_printf(line, TD_PLAIN, ", %" PRIu64 " zero%s", stats.zero, td_plural(stats.zero));
}

static void add_input(RichTextLines *text, const struct td_timeline *timeline, const struct td_evidence *evidence,
                      size_t position)
{
    const struct td_node *node = td_timeline_node(timeline, td_datum(timeline->dump, evidence->output.id)->series);
    const struct td_operand *input = &evidence->inputs.items[position];
    char *label = td_sprintf("Input %zu", position);
    struct td_line *line = td_text_labelled(text, label);
    free(label);
    if (input->is_number) {
        td_line_put(line, TD_DIM, "the number ");
        add_operand(line, input);
    } else if (input->id == TD_NO_ID) {
        bool named = node && position < node->data[TD_INPUTS].count;
        td_line_printf(line, TD_DIM, "%s%snot recorded", named ? node->data[TD_INPUTS].items[position].node->name : "",
                       named ? ": " : "");
    } else {
        add_figures(line, timeline->dump, input->id);
    }
    if (input->has_other_writer) {
        line = td_text_labelled(text, "");
        td_line_put(line, TD_DIM, "and in part ");
        add_figures(line, timeline->dump, input->other_writer);
    }
}

static void add_growth(RichTextLines *text, struct td_dump *dump, const td_ids *points)
{
    const struct td_datum *first = td_datum(dump, *points->items), *last = td_datum(dump, TD_LAST(*points));
    const char *unit = first->run == last->run ? "dump" : td_dump_format(dump)->has_journal ? "step" : "run";
    char *trend = td_series_command(dump, "trend", last->series);
    struct td_line *line = td_text_labelled(text, "Growth");
    td_line_put(line, TD_PLAIN, "max |x| of ");
    td_line_link(line, TD_PLAIN, last->series->name, trend);
    free(trend);
    for (size_t i = 0; i < points->count; i++) {
        const struct td_datum *datum = td_datum(dump, points->items[i]);
        struct td_stats stats = td_datum_known_stats(dump, points->items[i]);
        td_line_printf(line, TD_PLAIN, "%s %s", i ? "," : ":", td_figure(td_stats_magnitude(&stats)).text);
        td_line_printf(line, TD_DIM, " in %s%s%" PRIu32, i ? "" : unit, i ? "" : " ",
                       first->run == last->run ? datum->number : datum->run);
    }
}

void td_text_evidence(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                      const struct td_evidence *evidence)
{
    const struct td_origin *origin = &diagnosis->origin;
    struct td_timeline *timeline = td_datum_timeline(dump, origin->id);
    const struct td_series *series = td_datum(dump, origin->id)->series;
    size_t inputs =
        td_dump_format(dump)->has_journal ? TD_MIN(evidence->inputs.count, MOST_INPUTS) : evidence->inputs.count;
    if (*evidence->cause)
        td_line_put(td_text_labelled(text, "Cause"), TD_BOLD, evidence->cause);
    if (evidence->flat != TD_NOWHERE)
        add_element(text, td_op_plain_name(td_dump_format(dump)->ops, td_timeline_op(timeline, series)), evidence);
    add_source(text, dump, td_timeline_stack(timeline, origin->id));
    if (series->place->origin)
        td_line_printf(td_text_labelled(text, "Graph"), TD_PLAIN, "%s (%s)", series->place->label,
                       series->place->origin);
    for (size_t i = 0; i < inputs; i++)
        add_input(text, timeline, evidence, i);
    if (inputs < evidence->inputs.count)
        td_line_printf(td_text_labelled(text, ""), TD_DIM, "and %zu more", evidence->inputs.count - inputs);
    if (evidence->growth.count)
        add_growth(text, dump, &evidence->growth);
    if (td_datum(dump, origin->id)->health == TD_BAD && diagnosis->blame.standing != TD_WATCHED)
        td_line_figures(td_text_labelled(text, "Output"), dump, origin->id);
    if (origin->mask != TD_NO_ID) {
        struct td_frame frame;
        struct td_line *line = td_text_labelled(text, "Mask");
        td_line_datum(line, dump, origin->mask, TD_PLAIN);
        if (td_dump_user_frame(dump, td_datum(dump, origin->mask)->stack, &frame)) {
            td_line_put(line, TD_PLAIN, ", from ");
            add_place(line, dump, &frame);
        }
    }
    td_timeline_unref(timeline);
}
