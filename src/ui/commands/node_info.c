/* node_info: a node, its neighbours, attributes and stack. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/attributes.h"
#include "format/labels.h"
#include "format/tree.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>

enum { NODE, ATTRIBUTES, DUMPS, TRACEBACK, LIBRARY };

struct neighbours {
    const struct td_timeline *timeline;
    enum td_direction direction;
    td_edges edges;
};

struct node_info {
    const char *name, *op, *device;
    const struct td_place *place;
    struct neighbours sides[2][2]; /* by direction, then data and control */
    struct td_attributes attributes;
    td_ids dumps;
    td_frames frames;
};

/* An eager op, an array or a stray tensor has no node, but there is still something to say of it. */
static bool describe_datum(struct td_call *call, struct node_info *info)
{
    struct td_answer *answer = call->answer;
    struct td_error unused;
    const struct td_series *series =
        call->choices.count ? NULL : td_find_series(answer->run.timeline, call->args[NODE].text, NULL, &unused);
    if (!series)
        return false;
    td_id selected = call->context->selected;
    struct td_span_ids here = td_timeline_dumps_in_run(answer->run.timeline, series, answer->run.number);
    answer->subject = selected != TD_NO_ID && td_datum(call->dump, selected)->series == series ? selected
                      : here.count                                                             ? here.ids[0]
                                   : td_timeline_dumps(answer->run.timeline, series).ids[0];
    *info = (struct node_info){ series->node, series->op, series->device, series->place };
    return true;
}

static void describe_node(const struct td_timeline *timeline, const struct td_node *node, struct node_info *info)
{
    const struct td_place *place = node->graph->place;
    *info = (struct node_info){ node->name, node->op, place->is_device ? place->label : node->device, place };
    for (int direction = TD_INPUTS; direction <= TD_RECIPIENTS; direction++)
        for (int control = 0; control < 2; control++) {
            const td_edges *edges = control ? &node->control[direction] : &node->data[direction];
            struct neighbours *side = &info->sides[direction][control];
            *side = (struct neighbours){ timeline, direction };
            for (size_t i = 0; i < edges->count; i++)
                if (!td_node_is_plumbing(edges->items[i].node))
                    TD_PUSH(side->edges, edges->items[i]);
        }
}

static bool run(struct td_call *call, void *result)
{
    struct node_info *info = result;
    const struct td_answer *answer = call->answer;
    bool is_node = td_call_node(call, call->args[NODE].text);
    const struct td_timeline *timeline = answer->run.timeline;
    if (is_node)
        describe_node(timeline, answer->node, info);
    else if (!describe_datum(call, info))
        return false;
    /* As in tfdbg, slots come in the order in which the folder lists them. */
    for (const struct td_series *series = td_dump_find_node(call->dump, info->name); series; series = series->next) {
        struct td_span_ids dumps =
            series->place == info->place ? td_timeline_dumps(timeline, series) : (struct td_span_ids){ 0 };
        for (uint32_t i = 0; call->args[DUMPS].text && i < dumps.count; i++)
            TD_PUSH(info->dumps, dumps.ids[i]);
        info->device = dumps.count && !info->device ? series->device : info->device;
    }
    td_dump_frames(call->dump, answer->node ? answer->node->stack : td_datum(call->dump, answer->subject)->stack,
                   &info->frames);
    return !call->args[ATTRIBUTES].text || !answer->node ||
           td_node_attributes(call->dump, answer->node, &info->attributes, call->err);
}

static void make_neighbour_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct neighbours *side = context;
    const struct td_edge *edge = &side->edges.items[row];
    td_line_printf(line, TD_PLAIN, "      [%s] ", td_or(edge->node->op, "?"));
    td_line_edge(line, side->timeline, edge, side->direction, "ni -a -d -t");
}

static void add_neighbours(RichTextLines *text, const struct neighbours sides[2], const char *noun)
{
    rich_text_line(text);
    rich_text_printf(text, TD_PLAIN, "  %zu %s(s) + %zu control %s(s):", sides[0].edges.count, noun,
                     sides[1].edges.count, noun);
    for (int control = 0; control <= (sides[1].edges.count > 0); control++) {
        if (control)
            rich_text_line(text);
        rich_text_printf(text, TD_PLAIN, "    %zu %s%s(s):", sides[control].edges.count, control ? "control " : "",
                         noun);
        rich_text_rows(text, sides[control].edges.count, make_neighbour_row, &sides[control]);
    }
}

static void make_dump_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct td_answer *answer = context;
    td_id id = ((const struct node_info *)answer->result)->dumps.items[row];
    const struct td_series *series = td_datum(answer->dump, id)->series;
    char *command = td_datum_command(answer->dump, "pt", id);
    char *label = td_sprintf("Slot %" PRIu32 "%s%s @ %.3f ms", series->slot, series->debug_op ? " @ " : "",
                             td_or(series->debug_op, ""), td_timeline_milliseconds(answer->run.timeline, id));
    td_line_pad(line, 2);
    td_line_link(line, TD_PLAIN, label, command);
    free(label);
    free(command);
}

/* The user's frames come first, innermost on top. */
static void add_traceback(RichTextLines *text, const struct td_answer *answer)
{
    const td_frames *frames = &((const struct node_info *)answer->result)->frames;
    size_t folded = 0;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Traceback of node construction:");
    if (!frames->count)
        rich_text_printf(text, TD_DIM, "  (The dump records none.)");
    for (size_t i = frames->count; i--;) {
        const struct td_frame *frame = &frames->items[i];
        if (frame->library && !answer->args[LIBRARY].text) {
            folded++;
            continue;
        }
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "  ");
        td_line_frame(line, frame, frame->library ? TD_DIM : TD_PLAIN);
        td_line_printf(line, TD_DIM, " in %s", td_or(frame->function, "?"));
        if (!frame->library)
            td_text_source_line(text, answer->dump, frame, 4);
    }
    char *line = td_answer_line(answer, 0), *command = td_sprintf("%s --library", line);
    char *label = td_sprintf("%zu library frame%s folded", folded, td_plural(folded));
    if (folded)
        td_line_link(rich_text_printf(text, TD_PLAIN, "  "), TD_DIM, label, command);
    free(label);
    free(command);
    free(line);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct node_info *info = answer->result;
    RichTextLines *out = rich_text_new();
    td_line_put(rich_text_printf(out, TD_PLAIN, "Node "), TD_BOLD, info->name);
    rich_text_line(out);
    rich_text_printf(out, TD_PLAIN, "  Op: %s", td_or(info->op, "not recorded"));
    rich_text_printf(out, TD_PLAIN, "  Device: %s", td_or(info->device, "not recorded"));
    if (!info->place->is_device && info->place->label)
        rich_text_printf(out, TD_PLAIN, info->place->origin ? "  Graph: %s (%s)" : "  Graph: %s", info->place->label,
                         info->place->origin);
    if (answer->node) {
        add_neighbours(out, info->sides[TD_INPUTS], "input");
        add_neighbours(out, info->sides[TD_RECIPIENTS], "recipient");
    } else {
        rich_text_printf(out, TD_DIM, "  It is in no recorded graph.");
    }
    if (answer->args[ATTRIBUTES].text) {
        rich_text_line(out);
        rich_text_printf(out, TD_HEADING, "Node attributes:");
    }
    for (size_t i = 0; i < info->attributes.list.count; i++) {
        rich_text_printf(out, TD_PLAIN, "  %s:", info->attributes.list.items[i].key);
        rich_text_printf(out, TD_PLAIN, "    %s", info->attributes.list.items[i].value);
        rich_text_line(out);
    }
    if (answer->args[DUMPS].text) {
        rich_text_printf(out, TD_HEADING, "%zu dumped tensor(s):", info->dumps.count);
        rich_text_line(out);
        rich_text_rows(out, info->dumps.count, make_dump_row, answer);
    }
    if (answer->args[TRACEBACK].text || answer->args[LIBRARY].text)
        add_traceback(out, answer);
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    static const char *const keys[2][2] = { { "inputs", "control_inputs" }, { "recipients", "control_recipients" } };
    const struct node_info *info = answer->result;
    td_json_string(out, "node", info->name);
    td_json_string(out, "op", info->op);
    td_json_string(out, "device", info->device);
    for (int i = 0; i < 4; i++) {
        const td_edges *edges = &info->sides[i / 2][i % 2].edges;
        td_json_open(out, keys[i / 2][i % 2], '[');
        for (size_t k = 0; k < edges->count; k++) {
            td_json_open(out, NULL, '{');
            td_json_edge_keys(out, &edges->items[k], i % 2);
            td_json_close(out, '}');
        }
        td_json_close(out, ']');
    }
    td_json_open(out, "attributes", '[');
    for (size_t i = 0; i < info->attributes.list.count; i++)
        td_json_pair(out, info->attributes.list.items[i].key, info->attributes.list.items[i].value);
    td_json_close(out, ']');
    td_json_open(out, "traceback", '[');
    for (size_t i = info->frames.count; answer->args[TRACEBACK].text && i--;) {
        td_json_open(out, NULL, '{');
        td_json_string(out, "file", info->frames.items[i].file);
        td_json_uint(out, "line", info->frames.items[i].line);
        td_json_string(out, "function", info->frames.items[i].function);
        td_json_bool(out, "library", info->frames.items[i].library);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return td_json_datums(out, "dumps", answer->dump, info->dumps.items, info->dumps.count, false, err);
}

static void release(void *result)
{
    struct node_info *info = result;
    for (int i = 0; i < 4; i++)
        free(info->sides[i / 2][i % 2].edges.items);
    td_attributes_free(&info->attributes);
    free(info->dumps.items);
    free(info->frames.items);
}

const struct td_command td_cmd_node_info = {
    .name = "node_info",
    .aliases = "ni",
    .summary = "Show a node's op, inputs and recipients",
    .example = "ni -a -d norm/unit",
    .params = {
        [NODE] = { "NODE", NULL, TD_ARG_NODE, NULL, "Its name, or that of one of its tensors" },
        [ATTRIBUTES] = { "--attributes", "-a", TD_ARG_FLAG, NULL, "Also its attributes" },
        [DUMPS] = { "--dumps", "-d", TD_ARG_FLAG, NULL, "Also its dumped tensors" },
        [TRACEBACK] = { "--traceback", "-t", TD_ARG_FLAG, NULL, "Also where in the source it was made" },
        [LIBRARY] = { "--library", NULL, TD_ARG_FLAG, NULL, "Unfold the traceback's library frames" },
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .result_size = sizeof(struct node_info),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
