/* walk: move along the graph, one node at a time. */
#include "core/analysis/dataflow.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/tensor_format.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>

enum { NODE, CHOOSE };
enum { ROOM_FOR_BOTH = 100, FEWEST_ROWS = 3, OP_COLUMNS = 14, HEALTH_COLUMNS = 9 };

struct stop {
    const struct td_node *node;
    td_id id; /* TD_NO_ID if it was not dumped */
    bool control;
};

struct walk {
    TD_LIST(struct stop) stops; /* the inputs, the node, and the recipients */
    size_t centre, chosen;
};

/* The node beyond the plumbing between devices, or NULL at the client's end. */
static const struct td_edge *beyond(const struct td_timeline *timeline, const struct td_edge *edge,
                                    enum td_direction direction, struct td_edge *crossed)
{
    if (!td_equal(edge->node->op, "_Retval") && !td_ends(td_or(edge->node->op, ""), "Send"))
        return edge->node->op ? edge : NULL;
    const struct td_node *peer = td_timeline_peer(timeline, edge->node, direction);
    *crossed = (struct td_edge){ (struct td_node *)peer };
    return peer ? crossed : NULL;
}

static td_id dump_of(const struct td_answer *answer, const struct td_edge *edge, enum td_direction direction)
{
    const struct td_timeline *timeline = answer->run.timeline;
    const struct td_node *node = edge->node;
    td_id first = td_timeline_first_dump(timeline, node, answer->run.number);
    const struct td_series *series = direction == TD_INPUTS
                                         ? td_timeline_output(timeline, node->graph->place, node->name, edge->slot)
                                     : first == TD_NO_ID ? NULL
                                                         : td_datum(answer->dump, first)->series;
    td_id matched =
        series && answer->subject != TD_NO_ID ? td_dataflow_match(timeline, series, answer->subject) : TD_NO_ID;
    return matched != TD_NO_ID ? matched : first;
}

static void add_side(const struct td_answer *answer, enum td_direction direction, struct walk *walk)
{
    const struct td_timeline *timeline = answer->run.timeline;
    const struct td_node *sender = direction == TD_INPUTS ? td_timeline_peer(timeline, answer->node, TD_INPUTS) : NULL;
    const struct td_node *node = sender ? sender : answer->node;
    for (int control = 0; control < 2; control++) {
        const td_edges *edges = control ? &node->control[direction] : &node->data[direction];
        for (size_t i = 0; i < edges->count; i++) {
            struct td_edge crossed;
            const struct td_edge *edge = beyond(timeline, &edges->items[i], direction, &crossed);
            if (edge)
                TD_PUSH(walk->stops, (struct stop){ edge->node, dump_of(answer, edge, direction), control });
        }
    }
}

/* The caller frees it. */
static char *walk_to(const struct td_answer *answer, const struct stop *stop)
{
    char *command = td_node_command(answer->run.timeline, "walk", stop->node);
    uint32_t number = stop->id == TD_NO_ID ? 0 : td_datum(answer->dump, stop->id)->number;
    char *whole = td_sprintf(number ? "%s -n %" PRIu32 : "%s", command, number);
    free(command);
    return whole;
}

static void bind_arrows(struct td_answer *answer, const struct walk *walk)
{
    const struct stop *stops = walk->stops.items;
    char *here = walk_to(answer, &stops[walk->centre]);
    if (walk->chosen > 0)
        answer->arrows[TD_DO_UP] = td_sprintf("%s --choose %zu", here, walk->chosen - 1);
    if (walk->chosen + 1 < walk->stops.count)
        answer->arrows[TD_DO_DOWN] = td_sprintf("%s --choose %zu", here, walk->chosen + 1);
    if (walk->centre > 0)
        answer->arrows[TD_DO_LEFT] = walk_to(answer, &stops[walk->chosen < walk->centre ? walk->chosen : 0]);
    if (walk->centre + 1 < walk->stops.count)
        answer->arrows[TD_DO_RIGHT] = walk_to(answer, &stops[TD_MAX(walk->chosen, walk->centre + 1)]);
    answer->arrows[TD_DO_OPEN] = stops[walk->chosen].id == TD_NO_ID
                                     ? td_node_command(answer->run.timeline, "ni -a", stops[walk->chosen].node)
                                     : td_datum_command(answer->dump, "pt", stops[walk->chosen].id);
    free(here);
}

static bool find_centre(struct td_call *call)
{
    struct td_answer *answer = call->answer;
    const struct td_timeline *timeline = answer->run.timeline;
    if (call->args[NODE].text) {
        if (!td_call_node(call, call->args[NODE].text))
            return false;
    } else if (!(answer->node = call->context->selected_node)) {
        return td_fail(call->err, "walk needs a node, as in \"%s\"", answer->command->example);
    } else {
        answer->subject = call->context->selected != TD_NO_ID
                              ? call->context->selected
                              : td_timeline_first_dump(timeline, answer->node, answer->run.number);
    }
    return td_call_number(call) == TD_ANY_NUMBER || answer->subject == TD_NO_ID ||
           td_pick_dump(&answer->run, td_datum(call->dump, answer->subject)->series, td_call_number(call),
                        &answer->subject, call->err);
}

static bool run(struct td_call *call, void *result)
{
    struct walk *walk = result;
    struct td_answer *answer = call->answer;
    if (!find_centre(call))
        return false;
    add_side(answer, TD_INPUTS, walk);
    walk->centre = walk->stops.count;
    TD_PUSH(walk->stops, (struct stop){ answer->node, answer->subject });
    add_side(answer, TD_RECIPIENTS, walk);
    walk->chosen =
        call->args[CHOOSE].text ? TD_MIN((size_t)call->args[CHOOSE].integer, walk->stops.count - 1) : walk->centre;
    bind_arrows(answer, walk);
    for (size_t i = 0; i < walk->stops.count; i++)
        if (walk->stops.items[i].id != TD_NO_ID &&
            !td_measure_datums(call->dump, &walk->stops.items[i].id, 1, TD_DEPTH_HEALTH, call->err))
            return false;
    td_id chosen = walk->stops.items[walk->chosen].id;
    struct td_error absent;
    answer->tensor = chosen == TD_NO_ID ? NULL : td_datum_tensor(call->dump, chosen, &absent);
    answer->label = td_strdup(chosen == TD_NO_ID ? walk->stops.items[walk->chosen].node->name
                                                 : td_datum(call->dump, chosen)->series->name);
    return true;
}

static void add_stop(struct td_line *line, const struct td_answer *answer, size_t i, size_t width)
{
    const struct walk *walk = answer->result;
    const struct stop *stop = &walk->stops.items[i];
    size_t ops = width >= 50 ? OP_COLUMNS : 0, start = strlen("> in   "),
           names = TD_MAX(width, start + ops + HEALTH_COLUMNS + 8) - start - ops - HEALTH_COLUMNS - 2;
    char *command =
        i == walk->centre ? td_node_command(answer->run.timeline, "ni -a -d", stop->node) : walk_to(answer, stop);
    td_line_put(line, TD_ACCENT | TD_BOLD, i == walk->chosen ? "> " : "  ");
    td_line_put(line, i == walk->centre ? TD_HEADING : TD_DIM,
                stop->control      ? "ctrl "
                : i < walk->centre ? "in   "
                : i > walk->centre ? "out  "
                                   : "NODE ");
    td_line_fit(line,
                i == walk->chosen   ? TD_MARKED
                : i == walk->centre ? TD_BOLD
                                    : TD_PLAIN,
                stop->node->name, names, command);
    td_line_pad(line, start + names + 1);
    td_line_fit(line, TD_DIM, ops ? stop->node->op : "", ops, NULL);
    size_t from = line->text.length;
    if (stop->id == TD_NO_ID)
        td_line_put(line, TD_DIM, "-");
    else
        td_line_health(line, answer->dump, stop->id);
    td_line_align_right(line, from, start + names + 1 + ops + HEALTH_COLUMNS);
    free(command);
}

static RichTextLines *values_text(const struct td_answer *answer, size_t width, struct td_error *err)
{
    const struct walk *walk = answer->result;
    td_id id = walk->stops.items[walk->chosen].id;
    RichTextLines *body =
        answer->tensor
            ? tensor_format(answer->tensor, &(struct td_layout){ .width = width, .screen = true }, NULL, 0, err)
            : NULL;
    if (answer->tensor && !body)
        return NULL;
    RichTextLines *text = rich_text_new();
    if (id == TD_NO_ID) {
        rich_text_printf(text, TD_DIM, "%s was not dumped", answer->label);
        return text;
    }
    struct td_line *line = rich_text_line(text);
    td_line_datum(line, answer->dump, id, TD_BOLD);
    td_line_when(line, answer->dump, id, ", ");
    td_line_figures(rich_text_line(text), answer->dump, id);
    if (body)
        rich_text_embed(text, body);
    return text;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct walk *walk = answer->result;
    bool beside = layout->width >= ROOM_FOR_BOTH && layout->screen;
    size_t width = beside ? TD_MIN(layout->width / 2 + 8, 84) : TD_MIN(layout->width, 80);
    size_t room = !layout->screen ? SIZE_MAX : TD_MAX(beside ? layout->height : layout->height / 2, FEWEST_ROWS);
    size_t shown = TD_MIN(room, walk->stops.count),
           first = TD_MIN(walk->chosen - TD_MIN(walk->chosen, shown / 2), walk->stops.count - shown);
    RichTextLines *values = values_text(answer, beside ? layout->width - width - 2 : layout->width, err),
                  *out = rich_text_new();
    struct td_line scratch = { 0 };
    size_t below = beside ? 0 : shown + 1;
    bool ok = values != NULL;
    for (size_t row = 0;
         ok && row < TD_MAX(shown, TD_MIN(below + values->rows, layout->screen ? layout->height : below + 40)); row++) {
        struct td_line *line = rich_text_line(out);
        if (row < shown)
            add_stop(line, answer, first + row, width);
        if (row < below || row - below >= values->rows)
            continue;
        td_line_pad(line, beside ? width + 2 : 0);
        ok = rich_text_render(values, row - below, &scratch, err);
        scratch.cells.count = 0; /* the arrows walk the graph here, not the elements */
        td_line_append(line, &scratch);
    }
    td_line_free(&scratch);
    rich_text_unref(values);
    out->view = TD_VIEW_WALK;
    if (ok)
        return out;
    rich_text_unref(out);
    return NULL;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct walk *walk = answer->result;
    const size_t bounds[][2] = { { 0, walk->centre }, { walk->centre + 1, walk->stops.count } };
    td_json_string(out, "node", answer->node->name);
    bool ok = td_json_datum(out, "tensor", answer->dump, answer->subject, true, err);
    for (int side = 0; side < 2; side++) {
        td_json_open(out, side ? "recipients" : "inputs", '[');
        for (const struct stop *stop = walk->stops.items + bounds[side][0];
             ok && stop < walk->stops.items + bounds[side][1]; stop++) {
            td_json_open(out, NULL, '{');
            td_json_string(out, "node", stop->node->name);
            td_json_bool(out, "control", stop->control);
            ok = td_json_datum(out, "tensor", answer->dump, stop->id, true, err);
            td_json_close(out, '}');
        }
        td_json_close(out, ']');
    }
    return ok;
}

static void release(void *result)
{
    free(((struct walk *)result)->stops.items);
}

const struct td_command td_cmd_walk = {
    .name = "walk",
    .aliases = "w",
    .summary = "Show a node between its inputs and its recipients",
    .details = "Up and Down choose a neighbour, whose values are shown. Left goes to an input and Right to a recipient.",
    .example = "walk norm/unit",
    .params = {
        [NODE] = { "NODE", NULL, TD_ARG_NODE, NULL, "Its name; by default the selection", .optional = true },
        [CHOOSE] = { "--choose", NULL, TD_ARG_COUNT, "ROW", "Show the values of this row, from 0" },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .fits_height = true,
    .steered = true,
    .result_size = sizeof(struct walk),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
