#include "ui/commands/shared/tensor_list.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/table.h"

#include <inttypes.h>

enum { BYTES_WIDTH = 9 };
enum { TIME, SIZE, OP, DTYPE, SHAPE, HEALTH, RANGE, STATISTIC, NAME };

static struct td_word time_of(const struct td_answer *answer, td_id id)
{
    struct td_word word = { .length = 0 };
    if (!td_dump_format(answer->dump)->has_clock) {
        td_word_put(&word, "-");
        return word;
    }
    uint64_t elapsed = td_timeline_microseconds(answer->run.timeline, id);
    td_word_put(&word, "[");
    word.length += td_write_unsigned(elapsed / 1000, word.text + word.length);
    td_write_unsigned(1000 + elapsed % 1000, word.text + word.length);
    word.text[word.length] = '.';
    word.length += strlen(".000");
    td_word_put(&word, "]");
    return word;
}

static const char *op_of(const struct td_answer *answer, td_id id)
{
    return td_or(td_timeline_op(answer->run.timeline, td_datum(answer->dump, id)->series), "-");
}

void td_tensor_list_measure(const struct td_answer *answer, struct td_tensor_list *list)
{
    uint8_t *seen = td_calloc(td_dump_series_count(answer->dump), 1);
    list->op_width = strlen("Op type ");
    list->time_width = TD_MAX(strlen("t (ms) "), list->ids.count ? time_of(answer, TD_LAST(list->ids)).length + 2 : 0);
    for (size_t i = 0; i < list->ids.count; i++) {
        uint8_t *mark = &seen[td_datum(answer->dump, list->ids.items[i])->series->id];
        size_t width = *mark ? 0 : strlen(op_of(answer, list->ids.items[i])) + 1;
        list->op_width = TD_MAX(list->op_width, width);
        *mark = 1;
    }
    free(seen);
}

/* tfdbg's bare name, unless that would make two rows look alike. */
static void add_name(const struct td_answer *answer, td_id id, struct td_line *line)
{
    const struct td_series *series = td_datum(answer->dump, id)->series;
    td_line_put(line, TD_PLAIN, series->name);
    if (td_dump_place_count(answer->dump) > 1 && td_series_needs_place(answer->dump, series))
        td_line_printf(line, TD_DIM, "  (%s)", series->place->label);
}

static void make_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct td_answer *answer = context;
    const struct td_tensor_list *list = answer->result;
    td_id id = list->ids.items[row];
    td_line_put(line, TD_PLAIN, time_of(answer, id).text);
    td_line_pad(line, list->time_width);
    td_line_put(line, TD_PLAIN, td_size(td_datum_bytes(answer->dump, id)).text);
    td_line_pad(line, TD_MAX(list->time_width + BYTES_WIDTH, line->text.length + 1));
    td_line_put(line, TD_PLAIN, op_of(answer, id));
    td_line_pad(line, TD_MAX(list->time_width + BYTES_WIDTH + list->op_width, line->text.length + 1));
    add_name(answer, id, line);
}

static void add_name_and_tie(const struct td_answer *answer, td_id id, struct td_line *line)
{
    td_id tied = td_datum_tied_to(answer->dump, id);
    add_name(answer, id, line);
    if (tied != TD_NO_ID)
        td_line_printf(line, TD_DIM, "  (tied to %s)", td_datum(answer->dump, tied)->series->name);
}

static void make_long_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct td_answer *answer = context;
    td_id id = ((const struct td_tensor_list *)answer->result)->ids.items[row];
    struct td_stats stats = td_datum_known_stats(answer->dump, id);
    if (column == TIME || column == SIZE)
        td_line_put(line, TD_PLAIN,
                    (column == TIME ? time_of(answer, id) : td_size(td_datum_bytes(answer->dump, id))).text);
    else if (column == OP)
        td_line_put(line, TD_PLAIN, op_of(answer, id));
    else if (column == DTYPE)
        td_line_put(line, TD_PLAIN, td_or(td_datum_stored_as(answer->dump, id), stats.dtype ? stats.dtype->name : "-"));
    else if (column == SHAPE)
        td_line_shape(line, &stats, SIZE_MAX);
    else if (column == HEALTH)
        td_line_health(line, answer->dump, id);
    else if (column == RANGE)
        td_line_range(line, &stats);
    else if (column == STATISTIC)
        td_line_statistic(line, &((const struct td_tensor_list *)answer->result)->listing, id);
    else
        add_name_and_tie(answer, id, line);
}

static void make_node_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct td_node *node =
        ((const struct td_tensor_list *)context)
            ->listing.graph->nodes.items[((const struct td_tensor_list *)context)->ids.items[row]];
    td_line_put(line, TD_PLAIN, column ? node->name : node->op);
}

static void add_rows(RichTextLines *text, const struct td_answer *answer)
{
    const struct td_tensor_list *list = answer->result;
    const struct td_format *format = td_dump_format(answer->dump);
    struct td_table table = { .rows = list->ids.count, .cell = make_long_cell, .context = answer };
    if (list->listing.graph) {
        rich_text_table(text,
                        &(struct td_table){ { { "Op type" }, { "Node name" } }, table.rows, make_node_cell, list });
    } else if (list->long_form) {
        struct td_word key = td_listing_statistic_name(&list->listing);
        const char *heads[] = { format->has_clock ? "t (ms)" : NULL,
                                "Size (B)",
                                format->has_graph ? "Op type" : NULL,
                                "Dtype",
                                "Shape",
                                "Health",
                                "Range",
                                list->listing.sort >= TD_BY_STATISTIC ? rich_text_keep(text, key.text, key.length + 1)
                                                                      : NULL,
                                "Tensor name" };
        for (size_t i = 0; i < TD_COUNT(heads); i++)
            table.columns[i].head = heads[i];
        rich_text_table(text, &table);
    } else {
        rich_text_printf(text, TD_HEADING, "%-*s%-*s%-*sTensor name", (int)list->time_width, "t (ms)", BYTES_WIDTH,
                         "Size (B)", (int)list->op_width, "Op type");
        rich_text_rows(text, list->ids.count, make_row, answer);
    }
}

RichTextLines *td_tensor_list_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_tensor_list *list = answer->result;
    if (layout->screen) {
        struct td_listing listing = list->listing;
        listing.timeline = answer->run.timeline;
        listing.ids = list->ids.items;
        listing.count = list->ids.count;
        listing.long_form = list->long_form;
        listing.base_line = list->base_line;
        return td_listing_new(&listing, layout);
    }
    if (!list->listing.graph && !td_measure_datum_sizes(answer->dump, list->ids.items, list->ids.count, err))
        return NULL;
    RichTextLines *text = rich_text_new();
    if (answer->message)
        rich_text_printf(text, TD_HEADING, "%s", answer->message);
    struct td_line *line = rich_text_printf(text, TD_PLAIN, "%zu %s", list->ids.count,
                                            list->listing.graph ? "node(s)" : "dumped tensor(s)");
    td_line_printf(line, TD_PLAIN, list->filter ? " passing filter \"%s\":" : ":", list->filter);
    for (size_t i = 0; i < list->notes.count; i++)
        rich_text_printf(text, TD_PLAIN, "%s", list->notes.items[i]);
    rich_text_line(text);
    add_rows(text, answer);
    if (answer->run.timeline->run_count > 1 && !list->all_runs) {
        rich_text_line(text);
        rich_text_printf(text, TD_DIM, "This is run %" PRIu32 " of 0 to %" PRIu32 "; \"lt --all\" lists them all.",
                         answer->run.number, answer->run.timeline->run_count - 1);
    }
    return text;
}

bool td_tensor_list_json(const struct td_answer *answer, struct td_json *json, struct td_error *err)
{
    const struct td_tensor_list *list = answer->result;
    const struct td_graph *graph = list->listing.graph;
    td_json_uint_if(json, "run", !list->all_runs, answer->run.number);
    td_json_uint_if(json, "rank", td_dump_rank_count(answer->dump), answer->run.timeline->rank);
    td_json_open(json, "nodes", '[');
    for (size_t i = 0; graph && i < list->ids.count; i++) {
        td_json_open(json, NULL, '{');
        td_json_string(json, "node", graph->nodes.items[list->ids.items[i]]->name);
        td_json_string(json, "op", graph->nodes.items[list->ids.items[i]]->op);
        td_json_close(json, '}');
    }
    td_json_close(json, ']');
    return td_json_datums(json, "tensors", answer->dump, list->ids.items, graph ? 0 : list->ids.count, list->long_form,
                          err);
}

void td_tensor_list_release(void *result)
{
    struct td_tensor_list *list = result;
    free(list->ids.items);
    td_strings_free(&list->notes);
    free(list->filter);
    free(list->base_line);
}
