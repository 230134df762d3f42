/* walk: move along the graph, one op at a time. */
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/graph_drawing.h"
#include "format/labels.h"
#include "format/tensor_format.h"
#include "ui/commands/shared/operands.h"

enum { NODE, CHOOSE, DRAW };
enum { OP_COLUMNS = 14, HEALTH_COLUMNS = 9, WIDEST_LIST = 80, PLAIN_VALUE_ROWS = 40, ROWS_FOR_VALUES = 5 };

struct walk {
    struct td_graph_view view;
    struct td_neighbourhood *around;
    size_t centre, count; /* positions, as view.chosen counts them */
};

/* One edge on from `from`. Where there is a choice, `from` becomes the centre and the worst of them is chosen. */
static char *step_command(const struct walk *walk, struct td_vertex from, enum td_direction direction)
{
    const struct td_timeline *timeline = walk->view.timeline;
    td_vertices sides[2] = { 0 };
    for (int side = 0; side < 2; side++)
        td_neighbours(walk->around, from, side, &sides[side]);
    const td_vertices *ahead = &sides[direction];
    size_t position =
        td_worst_vertex(timeline->dump, ahead) + (direction == TD_INPUTS ? 0 : sides[TD_INPUTS].count + 1);
    char *there = td_walk_command(timeline, ahead->count == 1 ? *ahead->items : from);
    char *command = td_sprintf(ahead->count > 1 ? "%s --choose %zu" : "%s", there, position);
    free(there);
    free(sides[0].items);
    free(sides[1].items);
    return command;
}

static void bind_arrows(struct td_answer *answer, const struct walk *walk)
{
    size_t chosen = walk->view.chosen;
    struct td_vertex vertex = td_graph_view_at(&walk->view, chosen);
    char *here = td_walk_command(walk->view.timeline, walk->view.centre);
    if (chosen > 0)
        answer->arrows[TD_DO_UP] = td_sprintf("%s --choose %zu", here, chosen - 1);
    if (chosen + 1 < walk->count)
        answer->arrows[TD_DO_DOWN] = td_sprintf("%s --choose %zu", here, chosen + 1);
    answer->arrows[TD_DO_LEFT] = chosen > walk->centre ? td_strdup(here) : step_command(walk, vertex, TD_INPUTS);
    answer->arrows[TD_DO_RIGHT] = chosen < walk->centre ? td_strdup(here) : step_command(walk, vertex, TD_RECIPIENTS);
    answer->arrows[TD_DO_OPEN] = vertex.id == TD_NO_ID ? td_node_command(walk->view.timeline, "ni -a", vertex.node)
                                                       : td_datum_command(answer->dump, "pt", vertex.id);
    free(here);
}

/* A node of a graph, or else a tensor that has edges of its own. In a trace only those tell one call from the next. */
static bool find_named(struct td_call *call, const char *name)
{
    struct td_answer *answer = call->answer;
    const struct td_format *format = td_dump_format(call->dump);
    if (!format->has_journal && td_call_node(call, name))
        return true;
    if (call->choices.count || !format->ops)
        return false;
    struct td_error ignored;
    const struct td_timeline *timeline = answer->run.timeline;
    const struct td_series *series =
        td_find_series(timeline, name, &call->choices, format->has_journal ? call->err : &ignored);
    if (!series)
        return false;
    struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, series, answer->run.number);
    answer->subject = dumps.count ? *dumps.ids : *td_timeline_dumps(timeline, series).ids;
    return true;
}

static bool find_centre(struct td_call *call)
{
    struct td_answer *answer = call->answer;
    if (call->args[NODE].text) {
        if (!find_named(call, call->args[NODE].text))
            return false;
    } else {
        answer->subject = call->context->selected;
        if (answer->subject == TD_NO_ID || !td_dump_format(call->dump)->has_journal)
            answer->node = call->context->selected_node;
        if (!answer->node && (answer->subject == TD_NO_ID || !td_dump_format(call->dump)->ops))
            return td_fail(call->err, "walk needs a node, as in \"%s\"", answer->command->example);
        if (answer->subject == TD_NO_ID)
            answer->subject = td_timeline_first_dump(answer->run.timeline, answer->node, answer->run.number);
    }
    return td_call_number(call) == TD_ANY_NUMBER || answer->subject == TD_NO_ID ||
           td_pick_dump(&answer->run, td_datum(call->dump, answer->subject)->series, td_call_number(call),
                        &answer->subject, call->err);
}

/* Reading a run's edges is the slow part of a step, so the page before hands them on. */
static struct td_neighbourhood *find_neighbourhood(struct td_call *call)
{
    const struct td_answer *answer = call->answer, *before = call->context->page.answer;
    const struct walk *last = before && before->command == answer->command ? before->result : NULL;
    if (last && before->run.timeline == answer->run.timeline && before->run.number == answer->run.number &&
        !last->view.centre.node == !answer->node)
        return td_neighbourhood_ref(last->around);
    return td_neighbourhood_new(&answer->run, answer->node, call->err);
}

static bool run(struct td_call *call, void *result)
{
    struct walk *walk = result;
    struct td_answer *answer = call->answer;
    struct td_graph_view *view = &walk->view;
    if (!find_centre(call) || !(walk->around = find_neighbourhood(call)))
        return false;
    *view = (struct td_graph_view){ answer->run.timeline, walk->around, { answer->node, answer->subject } };
    for (int side = 0; side < 2; side++)
        td_neighbours(walk->around, view->centre, side, &view->sides[side]);
    walk->centre = view->sides[TD_INPUTS].count;
    walk->count = walk->centre + 1 + view->sides[TD_RECIPIENTS].count;
    view->chosen = call->args[CHOOSE].text ? TD_MIN((size_t)call->args[CHOOSE].integer, walk->count - 1) : walk->centre;
    for (size_t i = 0; i < walk->count; i++) {
        td_id id = td_graph_view_at(view, i).id;
        if (id != TD_NO_ID && !td_measure_datums(call->dump, &id, 1, TD_DEPTH_HEALTH, call->err))
            return false;
    }
    bind_arrows(answer, walk);
    struct td_vertex chosen = td_graph_view_at(view, view->chosen);
    struct td_error absent;
    answer->tensor = chosen.id == TD_NO_ID ? NULL : td_datum_tensor(call->dump, chosen.id, &absent);
    answer->subject = chosen.id;
    answer->node = chosen.node;
    answer->label =
        td_strdup(chosen.id == TD_NO_ID ? chosen.node->name : td_datum(call->dump, chosen.id)->series->name);
    return true;
}

static void add_row(struct td_line *line, const struct td_answer *answer, size_t position, size_t width)
{
    const struct walk *walk = answer->result;
    struct td_vertex vertex = td_graph_view_at(&walk->view, position);
    bool chosen = position == walk->view.chosen, central = position == walk->centre;
    size_t ops = width >= 50 ? OP_COLUMNS : 0, start = strlen("> in   "),
           names = TD_MAX(width, start + ops + HEALTH_COLUMNS + 8) - start - ops - HEALTH_COLUMNS - 2;
    const char *role = vertex.control ? "ctrl " : central ? "NODE " : position < walk->centre ? "in   " : "out  ";
    td_line_put(line, TD_ACCENT | TD_BOLD, chosen ? "> " : "  ");
    td_line_put(line, central ? TD_HEADING : TD_DIM, role);
    td_line_fit(line,
                chosen    ? TD_MARKED
                : central ? TD_BOLD
                          : TD_PLAIN,
                td_vertex_name(answer->dump, vertex), names, NULL);
    td_line_pad(line, start + names + 1);
    td_line_fit(line, TD_DIM, td_vertex_op(walk->view.timeline, vertex), ops, NULL);
    size_t from = line->text.length;
    if (vertex.id == TD_NO_ID)
        td_line_put(line, TD_DIM, "-");
    else
        td_line_health(line, answer->dump, vertex.id);
    td_line_align_right(line, from, start + names + 1 + ops + HEALTH_COLUMNS);
}

static void add_source(RichTextLines *text, struct td_dump *dump, td_id id)
{
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    struct td_frame frame;
    if (td_dump_user_frame(dump, td_timeline_stack(timeline, id), &frame)) {
        td_line_frame(rich_text_line(text), &frame, TD_PLAIN);
        td_text_source_line(text, dump, &frame, 2);
    }
    td_timeline_unref(timeline);
}

/* What the chosen op gave, until the text has `last_row` rows. */
static bool add_chosen(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout,
                       uint64_t last_row, struct td_error *err)
{
    const struct walk *walk = answer->result;
    td_id id = td_graph_view_at(&walk->view, walk->view.chosen).id;
    if (id == TD_NO_ID) {
        rich_text_printf(text, TD_DIM, "%s was not dumped", answer->label);
        return true;
    }
    struct td_line *line = rich_text_line(text);
    td_line_datum(line, answer->dump, id, TD_BOLD);
    td_line_when(line, answer->dump, id, ", ");
    td_line_figures(rich_text_line(text), answer->dump, id);
    if (layout->screen)
        add_source(text, answer->dump, id);
    if (!answer->tensor)
        return true;
    RichTextLines *values =
        tensor_format(answer->tensor, &(struct td_layout){ .width = layout->width, .screen = true }, NULL, 0, err);
    bool ok = values != NULL;
    for (uint64_t row = 0; ok && row < values->rows && text->rows < last_row; row++) {
        line = rich_text_line(text);
        ok = rich_text_render(values, row, line, err);
        line->cells.count = 0; /* the arrows walk the graph here, not the elements */
    }
    rich_text_unref(values);
    return ok;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct walk *walk = answer->result;
    RichTextLines *out = rich_text_new();
    struct td_layout room = *layout;
    bool drawn = layout->screen || answer->args[DRAW].text;
    room.height -= TD_MIN(room.height, TD_MAX(room.height / 4, ROWS_FOR_VALUES) + 1);
    if (layout->screen)
        rich_text_line(out);
    for (size_t i = 0; !drawn && i < walk->count; i++)
        add_row(rich_text_line(out), answer, i, TD_MIN(layout->width, WIDEST_LIST));
    bool ok = !drawn || td_text_graph(out, &walk->view, &room, err);
    rich_text_line(out);
    out->view = TD_VIEW_WALK;
    if (ok && add_chosen(out, answer, layout, layout->screen ? layout->height : out->rows + PLAIN_VALUE_ROWS, err))
        return out;
    rich_text_unref(out);
    return NULL;
}

static const char *node_of(struct td_dump *dump, struct td_vertex vertex)
{
    return vertex.node ? vertex.node->name : td_datum(dump, vertex.id)->series->node;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_graph_view *view = &((const struct walk *)answer->result)->view;
    td_json_string(out, "node", node_of(answer->dump, view->centre));
    bool ok = td_json_datum(out, "tensor", answer->dump, view->centre.id, true, err);
    for (int side = 0; side < 2; side++) {
        td_json_open(out, side == TD_INPUTS ? "inputs" : "recipients", '[');
        for (size_t i = 0; ok && i < view->sides[side].count; i++) {
            struct td_vertex vertex = view->sides[side].items[i];
            td_json_open(out, NULL, '{');
            td_json_string(out, "node", node_of(answer->dump, vertex));
            td_json_bool(out, "control", vertex.control);
            ok = td_json_datum(out, "tensor", answer->dump, vertex.id, true, err);
            td_json_close(out, '}');
        }
        td_json_close(out, ']');
    }
    return ok;
}

static void release(void *result)
{
    struct walk *walk = result;
    td_neighbourhood_unref(walk->around);
    free(walk->view.sides[TD_INPUTS].items);
    free(walk->view.sides[TD_RECIPIENTS].items);
}

const struct td_command td_cmd_walk = {
    .name = "walk",
    .aliases = "w",
    .summary = "Draw an op between its inputs and its recipients",
    .details = "Heavy lines carry NaN or infinities. Left goes to an input and Right to a recipient, the worst first; Up "
               "and Down choose another. The values of the chosen op are shown. Plain text lists the neighbours.",
    .example = "walk norm/unit",
    .params = {
        [NODE] = { "NODE", NULL, TD_ARG_NODE, NULL, "Its name; by default the selection", .optional = true },
        [CHOOSE] = { "--choose", NULL, TD_ARG_COUNT, "ROW", "Show the values of this row of the list, from 0" },
        [DRAW] = { "--draw", NULL, TD_ARG_FLAG, NULL, "Draw the graph in plain text too", .newer = true },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .fits_height = true,
    .steered = true,
    .replaces_itself = true,
    .result_size = sizeof(struct walk),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
