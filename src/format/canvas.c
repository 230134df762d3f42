#include "format/canvas.h"

enum { LEFT = 1, RIGHT = 2, UP = 4, DOWN = 8 };

struct td_canvas td_canvas_new(size_t width, size_t height)
{
    return (struct td_canvas){ width, height, td_calloc(width * height, sizeof(struct td_canvas_cell)) };
}

static struct td_canvas_cell *cell_at(const struct td_canvas *canvas, struct td_point at)
{
    return at.x < canvas->width && at.y < canvas->height ? &canvas->cells[at.y * canvas->width + at.x] : NULL;
}

static void add_arm(struct td_canvas *canvas, struct td_point at, unsigned arm, struct td_pen pen)
{
    struct td_canvas_cell *cell = cell_at(canvas, at);
    if (!cell)
        return;
    cell->arms |= arm;
    cell->style = pen.heavy || !cell->heavy ? pen.style : cell->style;
    cell->heavy |= pen.heavy;
}

void td_canvas_line(struct td_canvas *canvas, struct td_point from, struct td_point to, struct td_pen pen)
{
    for (size_t x = TD_MIN(from.x, to.x); x < TD_MAX(from.x, to.x); x++) {
        add_arm(canvas, (struct td_point){ x, from.y }, RIGHT, pen);
        add_arm(canvas, (struct td_point){ x + 1, from.y }, LEFT, pen);
    }
    for (size_t y = TD_MIN(from.y, to.y); y < TD_MAX(from.y, to.y); y++) {
        add_arm(canvas, (struct td_point){ from.x, y }, DOWN, pen);
        add_arm(canvas, (struct td_point){ from.x, y + 1 }, UP, pen);
    }
}

void td_canvas_arrow(struct td_canvas *canvas, struct td_point at, struct td_pen pen)
{
    add_arm(canvas, at, LEFT, pen);
    if (cell_at(canvas, at))
        cell_at(canvas, at)->arrow = true;
}

void td_canvas_label(struct td_canvas *canvas, struct td_point at, struct td_line *label)
{
    struct td_canvas_cell *cell = cell_at(canvas, at);
    if (cell && !cell->label)
        cell->label = td_memdup(label, sizeof *label);
    else
        td_line_free(label);
    *label = (struct td_line){ 0 };
}

static const char *glyph(const struct td_canvas_cell *cell, bool unicode)
{
    /* By arms: */
    static const char *const light[] = {
        " ", "─", "─", "─", "│", "┘", "└", "┴", "│", "┐", "┌", "┬", "│", "┤", "├", "┼"
    };
    static const char *const heavy[] = {
        " ", "━", "━", "━", "┃", "┛", "┗", "┻", "┃", "┓", "┏", "┳", "┃", "┫", "┣", "╋"
    };
    bool across = cell->arms & (LEFT | RIGHT), along = cell->arms & (UP | DOWN);
    if (cell->arrow)
        return unicode ? "▶" : ">";
    if (unicode)
        return (cell->heavy ? heavy : light)[cell->arms];
    if (cell->heavy)
        return along ? "#" : "=";
    return !along ? "-" : across ? "+" : "|";
}

void td_canvas_finish(struct td_canvas *canvas, bool unicode, RichTextLines *text)
{
    for (size_t y = 0; y < canvas->height; y++) {
        struct td_line *line = rich_text_line(text);
        for (size_t x = 0, drawn = 0; x < canvas->width; x++) {
            struct td_canvas_cell *cell = cell_at(canvas, (struct td_point){ x, y });
            if (x >= drawn && (cell->label || cell->arms)) {
                td_buffer_fill(&line->text, ' ', x - drawn);
                drawn = x + (cell->label ? td_line_width(cell->label) : 1);
                if (cell->label)
                    td_line_append(line, cell->label);
                else
                    td_line_put(line, cell->style, glyph(cell, unicode));
            }
            if (cell->label)
                td_line_free(cell->label);
            free(cell->label);
        }
    }
    free(canvas->cells);
}
