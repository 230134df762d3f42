/* The text of the diff command: the conclusion, and under it the lists. */
#include "core/analysis/diff/pairing_file.h"
#include "core/base/sort.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/table.h"
#include "ui/commands/diff/diff.h"

#include <inttypes.h>
#include <math.h>

enum { NAME, WHEN, FIRST_FIGURE };
enum { UNPAIRED_SHOWN = 1000, PAIRS_SHOWN = 10000, LAYERS_SHOWN = 5, NAMES_IN_A_LINE = 24 };

struct overview {
    const struct td_answer *answer;
    size_t name_width;
};

static void make_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct overview *overview = context;
    const struct td_answer *answer = overview->answer;
    const struct td_diff_result *result = answer->result;
    const struct td_pair *pair = td_diff_pair(result, td_diff_row(result, row)->pair);
    const struct td_datum *datum = td_datum(answer->dump, pair->a);
    if (column == NAME) {
        char *command = td_diff_pair_command(answer, pair->a);
        td_line_short_name(line, TD_PLAIN, &result->names, datum->series->name, overview->name_width, command);
        td_line_put(line, TD_DIM, pair->transform && !*pair->transform->before[0] ? pair->transform->after[0] : "");
        free(command);
    } else if (column == WHEN) {
        if (result->rank_by_rank)
            td_line_printf(line, TD_DIM, "rank %" PRIu32, datum->series->place->rank);
        if (result->run_by_run || datum->number)
            td_line_when(line, answer->dump, pair->a, result->rank_by_rank ? ", " : "");
    } else {
        td_diff_add_figure(line, result, td_diff_row(result, row), column - FIRST_FIGURE);
    }
}

/* Narrow screens lose the figures that --pair shows anyway, and sketches have none but the first. */
static void add_table(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout)
{
    static const struct {
        const char *head;
        size_t width, from_width;
    } figures[TD_FIGURES] = {
        { "L2 error", 10 },    { "Differ", 14 }, { "Max abs", 10 }, { "at", 9, 116 },
        { "Max rel", 10, 96 }, { "at", 9, 116 }, { "Cosine", 11 },  { "Passes at --atol", 18, 96 }
    };
    const struct td_diff_result *result = answer->result;
    bool any_values = false, any_verdicts = false;
    for (size_t i = 0; i < result->rows.count; i++) {
        const struct td_pair *pair = td_diff_pair(result, td_diff_row(result, i)->pair);
        any_values |= pair->estimate == TD_FROM_VALUES;
        any_verdicts |= !isfinite(pair->error) || (pair->estimate != TD_FROM_VALUES && pair->verdict != TD_BITS_DIFFER);
    }
    struct td_table table = { { { "Tensor" }, { "" } }, result->rows.count, make_cell };
    size_t taken = 4 + (result->run_by_run ? 8 : 0) + (result->rank_by_rank ? 8 : 0);
    for (enum td_diff_figure i = 0; i < TD_FIGURES; i++) {
        bool last = i == TD_FIGURE_PASSING, index = i == TD_FIGURE_ABSOLUTE_AT || i == TD_FIGURE_RELATIVE_AT;
        bool fits = layout->width >= figures[i].from_width || (!layout->screen && !index);
        if (i != TD_FIGURE_L2 && !(any_values && fits) && !(last && any_verdicts))
            continue;
        table.columns[FIRST_FIGURE + i] =
            (struct td_column){ last && !any_values ? "" : figures[i].head, !last && !index };
        taken += figures[i].width;
    }
    struct overview overview = { answer, layout->screen ? TD_MAX(layout->width, taken + 16) - taken : SIZE_MAX };
    table.context = rich_text_keep(text, &overview, sizeof overview);
    rich_text_line(text);
    rich_text_table(text, &table);
    if (result->rows.count < result->diff.differences.count)
        rich_text_printf(text, TD_DIM, "and %zu more", result->diff.differences.count - result->rows.count);
}

static void add_first(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    const struct td_difference *first = &result->diff.differences.items[result->diff.first];
    const struct td_pair *pair = td_diff_pair(result, first->pair);
    bool by_bits =
        td_dump_format(answer->dump)->has_journal && first->tolerance.rtol == 0 && first->tolerance.atol == 0;
    rich_text_line(text);
    td_diff_add_datum(
        rich_text_printf(text, TD_WARNING, by_bits ? "First that is not bit-identical: " : "First to differ: "), answer,
        pair->a, true);
    if (pair->a != result->diff.judgement.culprit)
        td_diff_add_source(text, answer->dump, pair->a, "Made at");
    td_diff_add_figures(text, result, first);
}

static void add_parameter_count(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    size_t all = 0, different = 0;
    td_id first = TD_NO_ID;
    for (size_t i = 0; i < result->diff.pairs.count; i++) {
        const struct td_pair *pair = td_diff_pair(result, i);
        if (td_datum(answer->dump, pair->a)->series->role != TD_ROLE_PARAMETER)
            continue;
        all++;
        if (td_verdict_differs(pair->verdict) && !different++)
            first = pair->a;
    }
    if (different)
        td_diff_add_datum(rich_text_printf(text, TD_PLAIN, "%zu of them are parameters, first ", different), answer,
                          first, true);
    else if (all)
        rich_text_printf(text, TD_PLAIN, "The parameters agree");
}

static void add_counts(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    rich_text_line(text);
    rich_text_printf(text, TD_PLAIN, "%" PRIu64 " of %" PRIu64 " pair%s differ between %s and %s", diff->different,
                     diff->compared, td_plural(diff->compared), result->labels[0], result->labels[1]);
    if (diff->different)
        add_parameter_count(text, answer);
    if (diff->not_compared)
        rich_text_printf(text, TD_DIM, "%" PRIu64 " more have no values to compare", diff->not_compared);
    if (diff->unreadable)
        rich_text_printf(text, TD_WARNING, "%" PRIu64 " more cannot be read", diff->unreadable);
    if (answer->args[TD_DIFF_SAVE_PAIRING].text)
        rich_text_printf(text, TD_PLAIN, "The pairing is saved to %s", answer->args[TD_DIFF_SAVE_PAIRING].text);
}

static void add_layers(RichTextLines *text, const struct td_answer *answer)
{
    const td_layer_changes *layers = &((const struct td_diff_result *)answer->result)->layers;
    const struct td_arg *top = &answer->args[TD_DIFF_TOP];
    size_t changed = 0, widest = 0;
    while (changed < layers->count && layers->items[changed].changed)
        changed++;
    size_t shown = TD_MIN(changed, top->text ? (size_t)top->integer : LAYERS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        widest = TD_MAX(widest, td_text_width(layers->items[i].name, layers->items[i].length));
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "%zu of %zu layers changed, by their largest L2 error:", changed, layers->count);
    for (const struct td_layer_change *layer = layers->items; layer < layers->items + shown; layer++) {
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "  %.*s", (int)layer->length, layer->name);
        td_line_pad(line, widest + 4);
        td_line_printf(line, TD_PLAIN, "%-9s", isfinite(layer->error) ? td_rounded(layer->error, 3).text : "unlike");
        td_line_printf(line, TD_DIM, " %" PRIu32 " of %" PRIu32 " tensor%s", layer->changed, layer->pairs,
                       td_plural(layer->pairs));
    }
    struct td_line *line = changed < layers->count ? rich_text_printf(text, TD_DIM, "Not at all: ") : NULL;
    for (size_t i = changed; i < TD_MIN(layers->count, changed + NAMES_IN_A_LINE); i++)
        td_line_printf(line, TD_PLAIN, "%s%.*s", i > changed ? ", " : "", (int)layers->items[i].length,
                       layers->items[i].name);
    if (layers->count > changed + NAMES_IN_A_LINE)
        td_line_printf(line, TD_DIM, " and %zu more, which --json lists", layers->count - changed - NAMES_IN_A_LINE);
}

static int by_name(uint32_t a, uint32_t b, const void *context)
{
    const struct td_diff_result *result = context;
    return td_natural_order(td_datum(result->dumps[0], td_diff_pair(result, a)->a)->series->name,
                            td_datum(result->dumps[0], td_diff_pair(result, b)->a)->series->name);
}

/* Namesakes that need no transform are left out. Unless their order paired them, they go by name. */
static void add_pairing(RichTextLines *text, const struct td_diff_result *result)
{
    td_ids listed = { 0 };
    bool in_order = false;
    for (size_t i = 0; i < result->diff.pairs.count; i++) {
        in_order |= td_diff_pair(result, i)->basis == TD_BY_ORDER;
        if (td_diff_pair(result, i)->basis > TD_BY_CALL_SITE || td_diff_pair(result, i)->transform)
            TD_PUSH(listed, i);
    }
    if (!listed.count)
        return;
    size_t shown = TD_MIN(listed.count, PAIRS_SHOWN);
    if (!in_order)
        td_sort(listed.items, shown, by_name, result, false);
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "  %-17s%s", "Paired by", "This = other");
    for (size_t i = 0; i < shown; i++) {
        const struct td_pair *pair = td_diff_pair(result, listed.items[i]);
        struct td_line *line = td_diff_add_pairing(text, td_basis_name(pair->basis), result, pair);
        td_line_put(line, TD_DIM, pair->basis >= TD_BY_COMMON_VALUES ? "  (a guess)" : "");
    }
    if (listed.count > shown)
        rich_text_printf(text, TD_DIM, "  and %zu more, which --json and --save-pairing list", listed.count - shown);
    free(listed.items);
}

static void add_unpaired(RichTextLines *text, const struct td_diff_result *result, int side)
{
    const td_ids *ids = &result->diff.unpaired[side];
    size_t shown = TD_MIN(ids->count, td_dump_format(result->dumps[side])->has_journal ? LAYERS_SHOWN : UNPAIRED_SHOWN);
    if (!ids->count)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Only in %s (%zu):", result->labels[side], ids->count);
    for (size_t i = 0; i < shown; i++)
        td_line_when(
            rich_text_printf(text, TD_PLAIN, "  %s", td_datum(result->dumps[side], ids->items[i])->series->name),
            result->dumps[side], ids->items[i], ", ");
    if (ids->count > shown)
        rich_text_printf(text, TD_DIM, "  and %zu more, which --json lists", ids->count - shown);
}

static void add_overview(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout)
{
    const struct td_diff_result *result = answer->result;
    td_diff_add_conclusion(text, answer, layout);
    if (result->diff.different)
        add_first(text, answer);
    td_diff_add_oddities(text, answer);
    td_diff_add_forks(text, answer);
    add_counts(text, answer);
    if (result->layers.count > 1)
        add_layers(text, answer);
    if (result->rows.count)
        add_table(text, answer, layout);
    add_unpaired(text, result, 0);
    add_unpaired(text, result, 1);
    if (td_diff_shows_pairing(answer))
        add_pairing(text, result);
}

RichTextLines *td_diff_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    RichTextLines *text = rich_text_new();
    if (!answer->args[TD_DIFF_PAIR].text) {
        add_overview(text, answer, layout);
    } else if (!td_diff_add_pair_page(text, answer, layout->screen, err)) {
        rich_text_unref(text);
        return NULL;
    }
    return text;
}
