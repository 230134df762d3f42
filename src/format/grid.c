/* The grid shows a window of a plane's columns. Moving the window, or to another plane, makes a new text. */
#include "format/labels.h"
#include "format/numbers.h"
#include "format/plots.h"

#include <inttypes.h>

enum { HEAD_ROWS = 3, ROWS = 0, COLUMNS = 1, MOST_COLUMNS = 256 };

struct grid_text {
    RichTextLines base;
    char *label;
    struct td_layout layout;
    struct td_shape shape; /* of rank 2 at least: a vector is one column */
    struct td_tensor *matrix;
    size_t axes[2], stepped;
    uint64_t at[TD_MAX_RANK], left;
    size_t margin, cell, columns;
};

static bool is_shown(const struct grid_text *self, size_t axis)
{
    return axis == self->axes[ROWS] || axis == self->axes[COLUMNS];
}

static void add_plane(const struct grid_text *self, struct td_line *line)
{
    size_t rank = self->base.tensor->shape.rank;
    td_line_put(line, TD_PLAIN, "[");
    for (size_t axis = 0; axis < rank; axis++) {
        td_line_put(line, TD_PLAIN, axis ? ", " : "");
        if (is_shown(self, axis))
            td_line_put(line, TD_DIM, axis == self->axes[ROWS] ? "rows" : "columns");
        else
            td_line_printf(line, axis == self->stepped && self->layout.screen ? TD_ACCENT | TD_BOLD : TD_PLAIN,
                           "%" PRIu64, self->at[axis]);
    }
    td_line_put(line, TD_PLAIN, "]");
    if (self->columns < self->shape.dims[self->axes[COLUMNS]])
        td_line_printf(line, TD_DIM, "  columns %" PRIu64 " to %" PRIu64 " of %" PRIu64, self->left,
                       self->left + self->columns - 1, self->shape.dims[self->axes[COLUMNS]]);
    static const char *const links[][2] = { { "<", "press previous-plane" },
                                            { ">", "press next-plane" },
                                            { "step another", "press stepped-axis" },
                                            { "other rows", "press row-axis" },
                                            { "other columns", "press column-axis" } };
    td_line_begin_extras(line);
    if (self->layout.screen && rank == 2) {
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT, "transpose", "press row-axis");
    }
    for (size_t i = 0; self->layout.screen && rank > 2 && i < TD_COUNT(links); i++) {
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT, links[i][0], links[i][1]);
    }
}

static bool add_values(const struct grid_text *self, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct td_dtype *dtype = self->matrix->dtype;
    uint64_t index[TD_MAX_RANK], across = self->matrix->shape.dims[1];
    char elements[MOST_COLUMNS * TD_LARGEST_ELEMENT];
    struct td_buffer string = { 0 };
    bool ok = !dtype->size || td_tensor_read(self->matrix, row * across + self->left, self->columns, elements, err);
    memcpy(index, self->at, sizeof index);
    index[self->axes[ROWS]] = row;
    for (size_t i = 0; ok && i < self->columns; i++) {
        index[self->axes[COLUMNS]] = self->left + i;
        size_t from = line->text.length;
        if (dtype->size) {
            struct td_value value = td_decode(dtype, elements + i * dtype->size);
            struct td_word word = td_number(dtype, value);
            td_line_put(line, td_value_style(value),
                        word.length < self->cell ? word.text : td_rounded(value.real, 6).text);
        } else if ((ok = td_element_text(self->matrix, row * across + self->left + i, self->cell, &string, err))) {
            td_line_fit(line, TD_PLAIN, string.data, self->cell - 1, NULL);
        }
        td_line_mark_cell(line, from, td_shape_ravel(&self->shape, index));
        td_line_align_right(line, from, self->margin + (i + 1) * self->cell);
    }
    td_buffer_free(&string);
    return ok;
}

static bool render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct grid_text *self = (const struct grid_text *)text;
    const struct td_shape *shape = &text->tensor->shape;
    if (row == 0) {
        td_line_put(line, TD_PLAIN, "Grid of ");
        td_line_fit(line, TD_BOLD, self->label, self->layout.screen ? self->layout.width * 3 / 5 : SIZE_MAX, NULL);
        td_line_printf(line, TD_PLAIN, ": %s ", text->tensor->dtype->name);
        td_line_shape(line, &(struct td_stats){ .dims = shape->dims, .rank = shape->rank, .known = TD_KNOW_SHAPE },
                      SIZE_MAX);
    } else if (row == 1) {
        add_plane(self, line);
    } else if (row == 2) {
        td_line_begin_extras(line);
        td_line_pad(line, self->margin);
        for (size_t i = 0; shape->rank > 1 && i < self->columns; i++)
            td_line_printf(line, TD_DIM, "%*" PRIu64, (int)self->cell, self->left + i);
    } else {
        td_line_printf(line, TD_DIM, "%*" PRIu64, (int)self->margin, row - HEAD_ROWS);
        return add_values(self, row - HEAD_ROWS, line, err);
    }
    return true;
}

static bool find(const RichTextLines *text, uint64_t flat, uint64_t *row, bool *omitted, struct td_error *err)
{
    const struct grid_text *self = (const struct grid_text *)text;
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(&self->shape, flat, index);
    *row = HEAD_ROWS + index[self->axes[ROWS]];
    *omitted = index[self->axes[COLUMNS]] - self->left >= self->columns;
    for (size_t axis = 0; axis < self->shape.rank; axis++)
        *omitted |= !is_shown(self, axis) && index[axis] != self->at[axis];
    return true;
}

static void destroy(RichTextLines *text)
{
    struct grid_text *self = (struct grid_text *)text;
    td_tensor_unref((struct td_tensor *)text->tensor);
    td_tensor_unref(self->matrix);
    free(self->label);
}

/* The first axis after `axis`, going round, that is not shown; `axis` itself if there is none. */
static size_t next_hidden(const struct grid_text *self, size_t axis)
{
    for (size_t i = 1; i <= self->shape.rank; i++)
        if (!is_shown(self, (axis + i) % self->shape.rank))
            return (axis + i) % self->shape.rank;
    return axis;
}

/* Makes a text of `plan`, with the window moved as little as brings `at` into it. */
static RichTextLines *build(const struct grid_text *plan)
{
    struct grid_text *self = td_memdup(plan, sizeof *plan);
    const struct td_tensor *tensor = plan->base.tensor;
    uint64_t down = self->shape.dims[self->axes[ROWS]], across = self->shape.dims[self->axes[COLUMNS]],
             column = self->at[self->axes[COLUMNS]];
    char digits[20];
    self->base = (RichTextLines){ .type = plan->base.type,
                                  .rows = HEAD_ROWS + down,
                                  .pinned_rows = HEAD_ROWS,
                                  .view = TD_VIEW_GRID,
                                  .tensor = td_tensor_ref(tensor),
                                  .first_value_row = HEAD_ROWS };
    self->label = td_strdup(plan->label);
    self->stepped = is_shown(self, self->stepped) ? next_hidden(self, self->stepped) : self->stepped;
    self->margin = td_write_unsigned(down - 1, digits) + 1;
    self->cell = tensor->dtype->kind == TD_FLOAT ? TD_MIN(td_number_width(tensor->dtype), strlen("-1.23457e-100"))
                                                 : td_number_width(tensor->dtype);
    self->cell = TD_MAX(self->cell, (size_t)td_write_unsigned(across, digits)) + 1;
    self->columns = TD_MAX(1, TD_MIN(TD_MIN(across, MOST_COLUMNS),
                                     (TD_MAX(self->layout.width, self->margin) - self->margin) / self->cell));
    self->left =
        TD_MIN(TD_MAX(TD_MIN(self->left, column), column - TD_MIN(column, self->columns - 1)), across - self->columns);
    self->base.elided = down * self->columns < tensor->count;

    struct td_tensor *whole = tensor->shape.rank < 2 ? td_tensor_reshape(tensor, &self->shape) : td_tensor_ref(tensor);
    self->matrix = td_tensor_view(whole);
    self->matrix->shape = (struct td_shape){ 2, { down, across } };
    self->matrix->count = down * across;
    for (size_t axis = 0; axis < self->shape.rank; axis++) {
        if (is_shown(self, axis))
            self->matrix->strides[axis == self->axes[COLUMNS]] = whole->strides[axis];
        else
            self->matrix->offset += (int64_t)self->at[axis] * whole->strides[axis];
    }
    td_tensor_unref(whole);
    return &self->base;
}

static bool step(struct grid_text *plan, size_t axis, bool forward)
{
    bool possible = forward ? plan->at[axis] + 1 < plan->shape.dims[axis] : plan->at[axis] > 0;
    plan->at[axis] += !possible ? 0 : forward ? 1 : -1;
    return possible;
}

static struct grid_text plan_from(const RichTextLines *text, uint64_t at)
{
    const struct grid_text *old = (const struct grid_text *)text;
    struct grid_text plan = { .base = { .type = text->type, .tensor = text->tensor },
                              .label = old->label,
                              .layout = old->layout,
                              .shape = old->shape,
                              .axes = { old->axes[ROWS], old->axes[COLUMNS] },
                              .stepped = old->stepped,
                              .left = old->left };
    memcpy(plan.at, old->at, sizeof plan.at);
    if (at != TD_NOWHERE)
        td_shape_unravel(&plan.shape, at, plan.at);
    return plan;
}

static RichTextLines *change(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    struct grid_text plan = plan_from(text, cursor->flat);
    bool stacked = plan.shape.rank > 2, ok = true;
    if (gesture == TD_GO_LEFT || gesture == TD_GO_RIGHT) {
        ok = step(&plan, plan.axes[COLUMNS], gesture == TD_GO_RIGHT);
    } else if (gesture == TD_PREVIOUS_PLANE || gesture == TD_NEXT_PLANE) {
        ok = stacked && step(&plan, plan.stepped, gesture == TD_NEXT_PLANE);
    } else if (gesture == TD_NEXT_STEPPED_AXIS) {
        plan.stepped = next_hidden(&plan, plan.stepped);
    } else if (gesture == TD_NEXT_ROW_AXIS || gesture == TD_NEXT_COLUMN_AXIS) {
        size_t *own = &plan.axes[gesture == TD_NEXT_COLUMN_AXIS], *other = &plan.axes[gesture == TD_NEXT_ROW_AXIS];
        size_t next = (*own + 1) % plan.shape.rank;
        *other = *other == next ? *own : *other;
        *own = next;
        ok = text->tensor->shape.rank > 1;
    }
    if (!ok || gesture == TD_TOGGLE_FOLD)
        return NULL;
    *cursor = (struct td_cursor){ HEAD_ROWS + plan.at[plan.axes[ROWS]], td_shape_ravel(&plan.shape, plan.at) };
    return build(&plan);
}

RichTextLines *td_grid_new(const struct td_tensor *tensor, const char *label, struct td_grid grid,
                           const struct td_layout *layout)
{
    static const struct td_text_type type = { render, destroy, find, change };
    struct grid_text plan = { .base = { .type = &type, .tensor = tensor },
                              .label = (char *)label,
                              .layout = *layout,
                              .axes = { grid.axes[ROWS], grid.axes[COLUMNS] } };
    plan.shape = tensor->shape.rank >= 2 ? tensor->shape : (struct td_shape){ 2, { tensor->count, 1 } };
    td_shape_unravel(&plan.shape, grid.at, plan.at);
    return build(&plan);
}

RichTextLines *td_grid_resize(const RichTextLines *text, const struct td_layout *layout, uint64_t at)
{
    struct grid_text plan = plan_from(text, at);
    plan.layout = *layout;
    return build(&plan);
}
