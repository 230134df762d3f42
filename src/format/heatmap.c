/* A tensor as a picture: each cell stands for a block of values. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/plots.h"

#include <inttypes.h>
#include <math.h>

enum { CELL_COLUMNS = 2, HEAD_ROWS = 4, LABEL_SPACING = 10, MOST_CELLS_ACROSS = 200, MOST_CELLS_DOWN = 100 };

struct heatmap {
    struct td_region region;
    uint64_t step[2], cells[2];
    size_t across, down; /* the columns and the lines that a cell takes */
    struct td_bin *bins;
    double low, high;
    int margin;
    bool unicode;
    struct td_shape shape;
};

struct td_region td_heatmap_region(const struct td_tensor *tensor)
{
    uint64_t stride = tensor->shape.rank > 1 ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
    if (stride <= 1)
        for (stride = 10; stride * stride * 10 < tensor->count;)
            stride *= 10;
    stride = TD_MAX(1, TD_MIN(stride, tensor->count));
    return (struct td_region){ stride, { 0, 0 }, { TD_CEIL_DIV(tensor->count, stride), stride } };
}

static int margin_for(const struct td_region *region)
{
    char digits[20];
    return td_write_unsigned(region->first[0] + region->count[0], digits) + 1;
}

void td_heatmap_steps(const struct td_region *region, const struct td_layout *layout, uint64_t step[2])
{
    size_t margin = margin_for(region);
    uint64_t down = TD_MIN(TD_MAX(layout->height, HEAD_ROWS + 2) - HEAD_ROWS, MOST_CELLS_DOWN);
    uint64_t across = TD_MIN((TD_MAX(layout->width, margin + 4) - margin) / CELL_COLUMNS, MOST_CELLS_ACROSS);
    step[0] = TD_CEIL_DIV(region->count[0], down);
    step[1] = TD_CEIL_DIV(region->count[1], across);
}

static const char *shade(const struct heatmap *map, int level)
{
    static const char *const plain[TD_HEAT_LEVELS] = { "..", "::", "--", "==", "++", "**", "##", "@@" };
    static const char *const blocks[TD_HEAT_LEVELS] = { "··", "░░", "░▒", "▒▒", "▒▓", "▓▓", "▓█", "██" };
    return (map->unicode ? blocks : plain)[level];
}

static char *zoom_command(const struct heatmap *map, uint64_t row, uint64_t column)
{
    const struct td_region *region = &map->region;
    uint64_t top = region->first[0] + row * map->step[0], left = region->first[1] + column * map->step[1];
    if (map->step[0] > 1 || map->step[1] > 1)
        return td_sprintf("heatmap --rows %" PRIu64 ":%" PRIu64 " --columns %" PRIu64 ":%" PRIu64, top,
                          TD_MIN(top + map->step[0], region->first[0] + region->count[0]), left,
                          TD_MIN(left + map->step[1], region->first[1] + region->count[1]));
    struct td_buffer command = { 0 };
    td_buffer_puts(&command, "grid --at ");
    td_index_text(&map->shape, top * region->stride + left, &command);
    return command.data;
}

static const char *cell_mark(const struct heatmap *map, const struct td_bin *bin, unsigned *style)
{
    double share = map->high > map->low ? (bin->extreme / 2 - map->low / 2) / (map->high / 2 - map->low / 2) : 0;
    int level = bin->any ? TD_MIN((int)(share * TD_HEAT_LEVELS), TD_HEAT_LEVELS - 1) : 0;
    const char *alarm = bin->nan ? "NN" : bin->pos_inf ? "+I" : bin->neg_inf ? "-I" : NULL;
    *style = alarm ? bin->nan ? TD_NAN : TD_INF : bin->zero_line ? TD_BOLD : TD_HEAT + (unsigned)level;
    return alarm ? alarm : bin->zero_line ? "00" : shade(map, level);
}

/* The cursor rests only on a cell's first line. */
static void make_line(const void *context, uint64_t index, struct td_line *line)
{
    const struct heatmap *map = context;
    uint64_t row = index / map->down;
    bool first = index % map->down == 0;
    struct td_buffer marks = { 0 };
    if (first)
        td_line_printf(line, TD_DIM, "%*" PRIu64, map->margin - 1, map->region.first[0] + row * map->step[0]);
    td_line_pad(line, map->margin);
    for (uint64_t column = 0; column < map->cells[1]; column++) {
        const struct td_bin *bin = &map->bins[row * map->cells[1] + column];
        if (!bin->any && !bin->nan && !bin->neg_inf && !bin->pos_inf)
            break; /* past the end of a wrapped vector */
        unsigned style;
        const char *mark = cell_mark(map, bin, &style);
        char *command = zoom_command(map, row, column);
        td_buffer_truncate(&marks, 0);
        for (size_t done = 0; done < map->across; done += CELL_COLUMNS)
            td_buffer_puts(&marks, mark);
        td_line_link(line, style | TD_UNDECORATED | (first ? 0 : TD_BUTTON), marks.data, command);
        free(command);
    }
    td_buffer_free(&marks);
}

/* On the screen a few cells grow to fill the pane, as long as that leaves them in shape. */
static void size_cells(struct heatmap *map, const struct td_layout *layout)
{
    enum { LONGEST = 4 }; /* times its breadth */
    size_t down = (TD_MAX(layout->height, HEAD_ROWS) - HEAD_ROWS) / map->cells[0];
    size_t across = (layout->width - TD_MIN(layout->width, (size_t)map->margin)) / CELL_COLUMNS / map->cells[1];
    down = layout->screen ? TD_MAX(down, 1) : 1;
    across = layout->screen ? TD_MAX(across, 1) : 1;
    map->down = TD_MIN(down, LONGEST * across);
    map->across = CELL_COLUMNS * TD_MIN(across, LONGEST * down);
}

static void add_head(RichTextLines *text, const struct heatmap *map, const char *label)
{
    const struct td_region *region = &map->region;
    struct td_line *line = rich_text_printf(text, TD_PLAIN, "Heatmap of ");
    td_line_printf(line, TD_BOLD, "%s ", label);
    td_line_shape(line, &(struct td_stats){ .dims = map->shape.dims, .rank = map->shape.rank, .known = TD_KNOW_SHAPE },
                  SIZE_MAX);
    if (map->shape.rank != 2 || map->shape.dims[1] != region->stride)
        td_line_printf(line, TD_DIM, ", as rows of %" PRIu64, region->stride);
    if (map->step[0] * map->step[1] > 1)
        rich_text_printf(text, TD_DIM, "Each cell shows the largest in size of %" PRIu64 "x%" PRIu64 " values",
                         map->step[0], map->step[1]);
    else
        rich_text_printf(text, TD_DIM, "Each cell is one value");
    line = rich_text_line(text);
    if (map->low <= map->high) {
        td_line_printf(line, TD_PLAIN, "%s ", td_figure(map->low).text);
        for (int level = 0; level < TD_HEAT_LEVELS; level++)
            td_line_put(line, TD_HEAT + level, shade(map, level));
        td_line_printf(line, TD_PLAIN, " %s   ", td_figure(map->high).text);
    }
    td_line_put(line, TD_NAN, "NN");
    td_line_put(line, TD_PLAIN, " nan  ");
    td_line_put(line, TD_INF, "+I -I");
    td_line_put(line, TD_PLAIN, " inf");
    bool zero_lines = false;
    for (uint64_t i = 0; i < map->cells[0] * map->cells[1]; i++)
        zero_lines |= map->bins[i].zero_line;
    td_line_put(line, TD_BOLD, zero_lines ? "  00" : "");
    td_line_put(line, TD_PLAIN, zero_lines ? " line of zeros" : "");
    line = rich_text_line(text);
    for (uint64_t column = 0; column < map->cells[1]; column += TD_CEIL_DIV(LABEL_SPACING, map->across)) {
        struct td_word label_text = td_number(
            TD_DTYPE(TD_UINT64), (struct td_value){ .integer = (int64_t)(region->first[1] + column * map->step[1]) });
        if (column && (column * map->across + label_text.length > map->cells[1] * map->across ||
                       line->text.length >= map->margin + column * map->across))
            continue;
        td_line_pad(line, map->margin + column * map->across);
        td_line_put(line, TD_DIM, label_text.text);
    }
}

RichTextLines *td_heatmap(const struct td_tensor *tensor, const char *label, const struct td_region *region,
                          const struct td_layout *layout, struct td_error *err)
{
    struct heatmap map = { *region,
                           .low = INFINITY,
                           .high = -INFINITY,
                           .margin = margin_for(region),
                           .unicode = layout->unicode,
                           .shape = tensor->shape };
    td_heatmap_steps(region, layout, map.step);
    struct td_bin *bins = td_bin_region(tensor, region, map.step, err);
    if (!bins)
        return NULL;
    for (int axis = 0; axis < 2; axis++)
        map.cells[axis] = TD_CEIL_DIV(region->count[axis], map.step[axis]);
    for (uint64_t i = 0; i < map.cells[0] * map.cells[1]; i++) {
        map.low = bins[i].any ? fmin(map.low, bins[i].extreme) : map.low;
        map.high = bins[i].any ? fmax(map.high, bins[i].extreme) : map.high;
    }
    RichTextLines *text = rich_text_new();
    map.bins = rich_text_keep(text, bins, map.cells[0] * map.cells[1] * sizeof *bins);
    free(bins);
    size_cells(&map, layout);
    add_head(text, &map, label);
    rich_text_rows(text, map.cells[0] * map.down, make_line, rich_text_keep(text, &map, sizeof map));
    text->view = TD_VIEW_HEATMAP;
    text->pinned_rows = HEAD_ROWS;
    return text;
}
