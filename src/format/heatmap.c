/* A tensor as a picture: each cell stands for a block of values. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/plots.h"

#include <inttypes.h>
#include <math.h>

enum { CELL_COLUMNS = 2, HEAD_ROWS = 4, MOST_CELLS_ACROSS = 200, MOST_CELLS_DOWN = 100 };

struct heatmap {
    struct td_region region;
    uint64_t step[2], cells[2];
    struct td_bin *pools;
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

static void make_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct heatmap *map = context;
    td_line_printf(line, TD_DIM, "%*" PRIu64 " ", map->margin - 1, map->region.first[0] + row * map->step[0]);
    for (uint64_t column = 0; column < map->cells[1]; column++) {
        const struct td_bin *pool = &map->pools[row * map->cells[1] + column];
        if (!pool->any && !pool->nan && !pool->neg_inf && !pool->pos_inf)
            break; /* past the end of a wrapped vector */
        double share = map->high > map->low ? (pool->extreme / 2 - map->low / 2) / (map->high / 2 - map->low / 2) : 0;
        int level = pool->any ? TD_MIN((int)(share * TD_HEAT_LEVELS), TD_HEAT_LEVELS - 1) : 0;
        const char *mark = pool->nan ? "NN" : pool->pos_inf ? "+I" : pool->neg_inf ? "-I" : NULL;
        char *command = zoom_command(map, row, column);
        td_line_link(line,
                     TD_UNDECORATED | (!mark       ? TD_HEAT + level
                                       : pool->nan ? TD_NAN
                                                   : TD_INF),
                     mark ? mark : shade(map, level), command);
        free(command);
    }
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
    line = rich_text_line(text);
    for (uint64_t column = 0; column < map->cells[1]; column += 5) {
        struct td_word label_text = td_number(
            TD_DTYPE(TD_UINT64), (struct td_value){ .integer = (int64_t)(region->first[1] + column * map->step[1]) });
        if (column && (column * CELL_COLUMNS + label_text.length > map->cells[1] * CELL_COLUMNS ||
                       line->text.length >= map->margin + column * CELL_COLUMNS))
            continue;
        td_line_pad(line, map->margin + column * CELL_COLUMNS);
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
    struct td_bin *pools = td_bin_region(tensor, region, map.step, err);
    if (!pools)
        return NULL;
    for (int axis = 0; axis < 2; axis++)
        map.cells[axis] = TD_CEIL_DIV(region->count[axis], map.step[axis]);
    for (uint64_t i = 0; i < map.cells[0] * map.cells[1]; i++) {
        map.low = pools[i].any ? fmin(map.low, pools[i].extreme) : map.low;
        map.high = pools[i].any ? fmax(map.high, pools[i].extreme) : map.high;
    }
    RichTextLines *text = rich_text_new();
    map.pools = rich_text_keep(text, pools, map.cells[0] * map.cells[1] * sizeof *pools);
    free(pools);
    add_head(text, &map, label);
    rich_text_rows(text, map.cells[0], make_row, rich_text_keep(text, &map, sizeof map));
    text->view = TD_VIEW_HEATMAP;
    text->pinned_rows = HEAD_ROWS;
    return text;
}
