/* A drawing made of lines that join up, and of labels that lie over them. */
#pragma once

#include "format/rich_text.h"

struct td_canvas_cell {
    uint8_t arms; /* towards which neighbours a line leaves it */
    bool heavy, arrow;
    uint16_t style;
    struct td_line *label; /* that starts here */
};

struct td_canvas {
    size_t width, height;
    struct td_canvas_cell *cells;
};

struct td_point {
    size_t x, y;
};

struct td_pen {
    unsigned style;
    bool heavy; /* it wins where lines meet */
};

struct td_canvas td_canvas_new(size_t width, size_t height);
/* A horizontal or vertical line. What lies outside the canvas is left out, here and below. */
void td_canvas_line(struct td_canvas *canvas, struct td_point from, struct td_point to, struct td_pen pen);
/* An arrowhead that points right. */
void td_canvas_arrow(struct td_canvas *canvas, struct td_point at, struct td_pen pen);
/* Takes over the line's contents. */
void td_canvas_label(struct td_canvas *canvas, struct td_point at, struct td_line *label);
/* Adds the drawing to the text, and frees the canvas. */
void td_canvas_finish(struct td_canvas *canvas, bool unicode, RichTextLines *text);
