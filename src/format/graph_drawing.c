/* Each side is drawn as a tree, so no edges cross: an op that is reached twice shows twice, and branches out once. */
#include "format/graph_drawing.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "format/canvas.h"
#include "format/labels.h"
#include "format/short_names.h"

#include <inttypes.h>

enum { BOX_ROWS = 3, GAP = 7, FRAME = 4, NARROWEST = 8, WIDEST = 40, MOST_LEVELS = 6 };
enum { FAR_FAN = 3, MOST_MEASURED = 32 }; /* neighbours of a neighbour that are drawn, and that are looked at */

struct box {
    struct td_vertex vertex;
    size_t parent, level, y;
    enum td_direction side;
    size_t folded, folded_bad; /* if not 0, the box stands for so many neighbours of its parent */
    size_t next_choice;        /* the first of those, as a position around the parent */
    bool chosen, repeated;
};

struct drawing {
    const struct td_graph_view *view;
    struct td_dump *dump;
    TD_LIST(struct box) boxes; /* the centre first, and each after its parent */
    size_t free_slots[2];      /* how many more boxes fit one above another, by side */
    size_t levels[2], widths[2][MOST_LEVELS + 1], lefts[2][MOST_LEVELS + 1]; /* level 0 is the centre */
    size_t widest;
    struct td_name_set names;
};

struct td_vertex td_graph_view_at(const struct td_graph_view *view, size_t position)
{
    size_t inputs = view->sides[TD_INPUTS].count;
    return position == inputs  ? view->centre
           : position < inputs ? view->sides[TD_INPUTS].items[position]
                               : view->sides[TD_RECIPIENTS].items[position - inputs - 1];
}

const char *td_vertex_name(struct td_dump *dump, struct td_vertex vertex)
{
    return vertex.node ? vertex.node->name : td_datum(dump, vertex.id)->series->name;
}

const char *td_vertex_op(const struct td_timeline *timeline, struct td_vertex vertex)
{
    return td_or(vertex.node ? vertex.node->op : td_timeline_op(timeline, td_datum(timeline->dump, vertex.id)->series),
                 "");
}

char *td_walk_command(const struct td_timeline *timeline, struct td_vertex vertex)
{
    if (!vertex.node)
        return td_datum_command(timeline->dump, "walk", vertex.id);
    char *command = td_node_command(timeline, "walk", vertex.node);
    uint32_t number = vertex.id == TD_NO_ID ? 0 : td_datum(timeline->dump, vertex.id)->number;
    char *whole = td_sprintf(number ? "%s -n %" PRIu32 : "%s", command, number);
    free(command);
    return whole;
}

static bool is_bad(const struct drawing *d, struct td_vertex vertex)
{
    return vertex.id != TD_NO_ID && td_datum(d->dump, vertex.id)->health == TD_BAD;
}

static bool is_drawn(const struct drawing *d, struct td_vertex vertex)
{
    for (const struct box *box = d->boxes.items; box < d->boxes.items + d->boxes.count; box++)
        if (!box->folded && box->vertex.node == vertex.node && box->vertex.id == vertex.id)
            return true;
    return false;
}

/* Adds as many of the neighbours as `slots` allows, with the `wanted` one among them, and one box for the rest. */
static void add_fan(struct drawing *d, size_t parent, enum td_direction side, const td_vertices *fan, size_t wanted,
                    size_t slots)
{
    size_t shown = fan->count <= slots ? fan->count : slots - 1;
    size_t first = shown ? TD_MIN(wanted / shown * shown, fan->count - shown) : 0;
    size_t offset = side == TD_INPUTS ? 0 : d->view->sides[TD_INPUTS].count + 1;
    struct box rest = {
        .vertex.id = TD_NO_ID, .parent = parent, .level = d->boxes.items[parent].level + 1, .side = side
    };
    for (size_t i = 0; i < fan->count; i++) {
        struct box box = { fan->items[i], parent, rest.level, .side = side };
        if (i < first || i >= first + shown) {
            rest.folded++;
            rest.folded_bad += is_bad(d, box.vertex);
            continue;
        }
        box.chosen = !parent && offset + i == d->view->chosen;
        box.repeated = is_drawn(d, box.vertex);
        TD_PUSH(d->boxes, box);
    }
    if (rest.folded) {
        rest.next_choice = offset + (first + shown) % fan->count;
        TD_PUSH(d->boxes, rest);
    }
    d->free_slots[side] -= TD_MAX(shown + (rest.folded > 0), 1) - 1;
}

static bool add_far_fan(struct drawing *d, size_t parent, struct td_error *err)
{
    struct box box = d->boxes.items[parent];
    td_vertices fan = { 0 };
    bool ok = true;
    td_neighbours(d->view->around, box.vertex, box.side, &fan);
    if (fan.count == 1 && !box.vertex.node &&
        td_datum(d->dump, fan.items->id)->series == td_datum(d->dump, box.vertex.id)->series)
        fan.count = 0; /* a weight that nothing wrote, step after step */
    for (size_t i = 0; ok && i < TD_MIN(fan.count, MOST_MEASURED); i++)
        ok = fan.items[i].id == TD_NO_ID || td_measure_datums(d->dump, &fan.items[i].id, 1, TD_DEPTH_HEALTH, err);
    add_fan(d, parent, box.side, &fan, td_worst_vertex(d->dump, &fan), TD_MIN(FAR_FAN, d->free_slots[box.side] + 1));
    free(fan.items);
    return ok;
}

/* The op, or where a call site's name tells that: its rank or step if that is another, and else its dtype. */
static char *kind_of(const struct drawing *d, const struct box *box)
{
    if (box->vertex.control || !td_dump_format(d->dump)->has_journal || box->vertex.node)
        return td_strdup(box->vertex.control ? "control" : td_vertex_op(d->view->timeline, box->vertex));
    const struct td_datum *datum = td_datum(d->dump, box->vertex.id), *centre = td_datum(d->dump, d->view->centre.id);
    if (datum->series->place->rank != centre->series->place->rank)
        return td_sprintf("rank %" PRIu32, datum->series->place->rank);
    if (datum->run != centre->run)
        return td_sprintf("step %" PRIu32, datum->run);
    const struct td_dtype *dtype = td_datum_known_stats(d->dump, box->vertex.id).dtype;
    return td_strdup(dtype ? dtype->name : "");
}

static void add_details(const struct drawing *d, const struct box *box, size_t width, struct td_line *line)
{
    struct td_line health = { 0 }, shape = { 0 };
    char *op = kind_of(d, box);
    if (box->vertex.id != TD_NO_ID) {
        struct td_stats stats = td_datum_known_stats(d->dump, box->vertex.id);
        td_line_health(&health, d->dump, box->vertex.id);
        td_line_shape(&shape, &stats, SIZE_MAX);
    }
    size_t room = width - TD_MIN(width, health.text.length ? health.text.length + 2 : 0);
    td_line_fit(line, TD_DIM, op, room, NULL);
    if (shape.text.length && strlen(op) + 1 + (strchr(op, ' ') != NULL) + shape.text.length <= room)
        td_line_printf(line, TD_DIM, "%s%s", strchr(op, ' ') ? ", " : *op ? " " : "", shape.text.data);
    td_line_put(line, TD_DIM, health.text.length && line->text.length ? ", " : "");
    td_line_append(line, &health);
    td_line_free(&health);
    td_line_free(&shape);
    free(op);
}

static size_t natural_width(const struct drawing *d, const struct box *box)
{
    if (box->folded)
        return strlen("+ 100 more");
    struct td_line details = { 0 };
    const char *name = td_vertex_name(d->dump, box->vertex);
    add_details(d, box, d->widest, &details);
    size_t width = TD_MAX(td_line_width(&details), td_text_width(name, strlen(name)));
    td_line_free(&details);
    return TD_MIN(width, d->widest);
}

static size_t total_width(const struct drawing *d)
{
    size_t width = d->widths[0][0];
    for (int side = 0; side < 2; side++)
        for (size_t level = 1; level <= d->levels[side]; level++)
            width += GAP + d->widths[side][level];
    return width;
}

/* Makes the boxes from `first` on the side's next level, or drops them if that would be too wide. */
static bool keep_level(struct drawing *d, enum td_direction side, size_t first, size_t room)
{
    size_t width = 0;
    for (size_t i = first; i < d->boxes.count; i++)
        width = TD_MAX(width, natural_width(d, &d->boxes.items[i]));
    size_t left = room - TD_MIN(room, total_width(d) + GAP);
    if (!width || (d->levels[side] && left < TD_MIN(width, d->widest * 2 / 3))) {
        d->boxes.count = first;
        return false;
    }
    d->widths[side][d->levels[side] + 1] = d->levels[side] ? TD_MIN(width, left) : width;
    d->levels[side]++;
    return true;
}

/* Level by level, on each side in turn. The bad boxes branch out first, while there is room. */
static bool grow(struct drawing *d, size_t room, struct td_error *err)
{
    const struct td_graph_view *view = d->view;
    bool growing[2];
    for (int side = 0; side < 2; side++) {
        size_t first = d->boxes.count, position = view->chosen - (side ? view->sides[TD_INPUTS].count + 1 : 0);
        add_fan(d, 0, side, &view->sides[side],
                position < view->sides[side].count ? position : td_worst_vertex(d->dump, &view->sides[side]),
                d->free_slots[side] + 1);
        growing[side] = keep_level(d, side, first, room);
    }
    for (size_t level = 1; level < MOST_LEVELS; level++)
        for (int side = 0; side < 2; side++) {
            size_t first = d->boxes.count;
            for (size_t turn = 0; growing[side] && turn < 2 * first; turn++) {
                const struct box *box = &d->boxes.items[turn % first];
                if (box->level == level && (int)box->side == side && !box->folded && !box->repeated &&
                    is_bad(d, box->vertex) == (turn < first) && !add_far_fan(d, turn % first, err))
                    return false;
            }
            growing[side] = growing[side] && keep_level(d, side, first, room);
        }
    return true;
}

/* A box is level with its first child. Returns the row after all of them. */
static size_t stack_boxes(struct drawing *d, size_t index, enum td_direction side, size_t y)
{
    size_t end = d->boxes.items[index].y = y;
    for (size_t i = index + 1; i < d->boxes.count; i++)
        if (d->boxes.items[i].parent == index && d->boxes.items[i].side == side)
            end = stack_boxes(d, i, side, end);
    return TD_MAX(end, y + BOX_ROWS);
}

static void place_columns(struct drawing *d)
{
    size_t x = 0;
    for (size_t level = d->levels[TD_INPUTS]; level; x += d->widths[TD_INPUTS][level--] + GAP)
        d->lefts[TD_INPUTS][level] = x;
    d->lefts[TD_INPUTS][0] = x;
    for (size_t level = 0; level <= d->levels[TD_RECIPIENTS]; x += d->widths[TD_RECIPIENTS][level++] + GAP)
        d->lefts[TD_RECIPIENTS][level] = x;
}

static void label_fold(const struct drawing *d, const struct box *box, struct td_line *name, struct td_line *details)
{
    char *walk = td_walk_command(d->view->timeline, d->boxes.items[box->parent].vertex);
    char *command = td_sprintf(box->parent ? "%s" : "%s --choose %zu", walk, box->next_choice);
    char *label = td_sprintf("+ %zu more", box->folded);
    td_line_link(name, TD_ACCENT | TD_UNDECORATED, label, command);
    if (box->folded_bad)
        td_line_printf(details, TD_NAN, "  %zu bad", box->folded_bad);
    free(label);
    free(command);
    free(walk);
}

/* Returns the column after the name. */
static size_t draw_labels(const struct drawing *d, const struct box *box, struct td_canvas *canvas)
{
    size_t frame = box->level ? 0 : FRAME, width = d->widths[box->side][box->level] - frame;
    size_t x = d->lefts[box->side][box->level] + frame / 2;
    struct td_line name = { .extras_from = SIZE_MAX }, details = { .extras_from = SIZE_MAX };
    td_line_put(&name, TD_PLAIN, frame ? " " : "");
    if (box->folded) {
        label_fold(d, box, &name, &details);
    } else {
        char *command = td_walk_command(d->view->timeline, box->vertex);
        unsigned style = box->chosen ? TD_CHOSEN : frame ? TD_BOLD : box->repeated ? TD_DIM : TD_PLAIN;
        td_line_short_name(&name, style | TD_UNDECORATED, &d->names, td_vertex_name(d->dump, box->vertex), width,
                           command);
        add_details(d, box, width, &details);
        free(command);
    }
    td_line_put(&name, TD_PLAIN, frame ? " " : "");
    size_t end = x + (frame ? width + frame / 2 : td_line_width(&name));
    td_canvas_label(canvas, (struct td_point){ x - (frame > 0), box->y }, &name);
    td_canvas_label(canvas, (struct td_point){ x, box->y + 1 }, &details);
    return end;
}

static struct td_pen pen_of(const struct drawing *d, const struct box *source, bool control)
{
    if (control || !(source->folded_bad || is_bad(d, source->vertex)))
        return (struct td_pen){ TD_DIM };
    return (struct td_pen){ source->folded || td_datum_known_stats(d->dump, source->vertex.id).nan ? TD_NAN : TD_INF,
                            .heavy = true };
}

static void draw_edge(const struct drawing *d, const struct box *box, const size_t *ends, struct td_canvas *canvas)
{
    const struct box *parent = &d->boxes.items[box->parent];
    const struct box *from = box->side == TD_INPUTS ? box : parent, *to = box->side == TD_INPUTS ? parent : box;
    struct td_pen pen = pen_of(d, from, box->vertex.control);
    size_t tip = d->lefts[box->side][to->level] - 2, bend = tip - 2;
    td_canvas_line(canvas, (struct td_point){ ends[from - d->boxes.items] + 1, from->y },
                   (struct td_point){ bend, from->y }, pen);
    td_canvas_line(canvas, (struct td_point){ bend, from->y }, (struct td_point){ bend, to->y }, pen);
    td_canvas_line(canvas, (struct td_point){ bend, to->y }, (struct td_point){ tip, to->y }, pen);
    td_canvas_arrow(canvas, (struct td_point){ tip, to->y }, pen);
}

static void draw_frame(const struct drawing *d, struct td_canvas *canvas)
{
    size_t left = d->lefts[0][0], right = left + d->widths[0][0] - 1, bottom = BOX_ROWS - 1;
    const struct td_point corners[] = { { left, 0 }, { right, 0 }, { right, bottom }, { left, bottom } };
    for (size_t i = 0; i < TD_COUNT(corners); i++)
        td_canvas_line(canvas, corners[i], corners[(i + 1) % TD_COUNT(corners)], pen_of(d, d->boxes.items, false));
}

static void draw(struct drawing *d, bool unicode, RichTextLines *text)
{
    size_t inputs = stack_boxes(d, 0, TD_INPUTS, 0), recipients = stack_boxes(d, 0, TD_RECIPIENTS, 0);
    size_t *ends = td_calloc(d->boxes.count, sizeof *ends);
    struct td_canvas canvas = td_canvas_new(total_width(d), TD_MAX(TD_MAX(inputs, recipients) - 1, BOX_ROWS));
    place_columns(d);
    for (size_t i = 0; i < d->boxes.count; i++)
        if (!d->boxes.items[i].folded)
            td_name_set_add(&d->names, td_vertex_name(d->dump, d->boxes.items[i].vertex));
    for (size_t i = 0; i < d->boxes.count; i++)
        ends[i] = draw_labels(d, &d->boxes.items[i], &canvas);
    for (size_t i = 1; i < d->boxes.count; i++)
        draw_edge(d, &d->boxes.items[i], ends, &canvas);
    draw_frame(d, &canvas);
    td_canvas_finish(&canvas, unicode, text);
    free(ends);
}

bool td_text_graph(RichTextLines *text, const struct td_graph_view *view, const struct td_layout *layout,
                   struct td_error *err)
{
    size_t sides = (view->sides[TD_INPUTS].count > 0) + (view->sides[TD_RECIPIENTS].count > 0);
    size_t share = (layout->width - TD_MIN(layout->width, sides * GAP + FRAME)) / (sides + 1);
    size_t slots = TD_MAX((layout->height + 1) / BOX_ROWS, 2);
    struct drawing d = { view, view->timeline->dump, .free_slots = { slots - 1, slots - 1 },
                         .widest = TD_MAX(NARROWEST, TD_MIN(share, WIDEST)) };
    TD_PUSH(d.boxes, (struct box){ view->centre, .chosen = view->chosen == view->sides[TD_INPUTS].count });
    d.widths[TD_INPUTS][0] = d.widths[TD_RECIPIENTS][0] = natural_width(&d, d.boxes.items) + FRAME;
    bool ok = grow(&d, layout->width, err);
    if (ok)
        draw(&d, layout->unicode, text);
    td_name_set_free(&d.names);
    free(d.boxes.items);
    return ok;
}
