/* heatmap: a tensor as a picture. */
#include "core/base/text.h"
#include "format/plots.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>
#include <math.h>

enum { TENSOR, ROWS, COLUMNS };

struct heatmap {
    struct td_region region;
    struct td_layout layout; /* for the JSON form */
};

static bool narrow(struct td_region *region, int axis, const char *text, struct td_error *err)
{
    const char *colon = text ? strchr(text, ':') : NULL;
    uint64_t first, end;
    if (!text)
        return true;
    if (!colon || !td_parse_unsigned(text, colon - text, &first) ||
        !td_parse_unsigned(colon + 1, strlen(colon + 1), &end) || first >= end || end > region->count[axis])
        return td_fail(err, "%s takes FIRST:END within 0:%" PRIu64 ", not \"%s\"", axis ? "--columns" : "--rows",
                       region->count[axis], text);
    region->first[axis] = first;
    region->count[axis] = end - first;
    return true;
}

static bool run(struct td_call *call, void *result)
{
    struct heatmap *map = result;
    if (!td_call_numbers(call, call->args[TENSOR].text))
        return false;
    *map = (struct heatmap){ td_heatmap_region(call->answer->tensor), call->context->layout };
    return narrow(&map->region, 0, call->args[ROWS].text, call->err) &&
           narrow(&map->region, 1, call->args[COLUMNS].text, call->err);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    return td_heatmap(answer->tensor, answer->label, &((const struct heatmap *)answer->result)->region, layout, err);
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct heatmap *map = answer->result;
    uint64_t step[2];
    td_heatmap_steps(&map->region, &map->layout, step);
    struct td_bin *pools = td_bin_region(answer->tensor, &map->region, step, err);
    if (!pools)
        return false;
    uint64_t cells[] = { TD_CEIL_DIV(map->region.count[0], step[0]), TD_CEIL_DIV(map->region.count[1], step[1]) };
    td_json_uint(out, "row_length", map->region.stride);
    td_json_uints(out, "first", map->region.first, 2);
    td_json_uints(out, "step", step, 2);
    td_json_uints(out, "shape", cells, 2);
    td_json_open(out, "values", '[');
    for (const struct td_bin *pool = pools; pool < pools + cells[0] * cells[1]; pool++)
        td_json_real_if(out, NULL, pool->any || pool->nan || pool->neg_inf || pool->pos_inf,
                        pool->nan       ? NAN
                        : pool->pos_inf ? INFINITY
                        : pool->neg_inf ? -INFINITY
                                        : pool->extreme);
    td_json_close(out, ']');
    free(pools);
    return true;
}

const struct td_command td_cmd_heatmap = {
    .name = "heatmap",
    .summary = "Draw a tensor as coloured cells",
    .details = "A cell shows a NaN or an infinity if it covers one, and else the value of largest size. Leading axes "
               "are joined into the rows. Enter or a click zooms in, down to the values.",
    .example = "heatmap attention/masked:0",
    .params = {
        [TENSOR] = TD_SHOWN_TENSOR_PARAM,
        [ROWS] = { "--rows", NULL, TD_ARG_TEXT, "FIRST:END", "Only these rows" },
        [COLUMNS] = { "--columns", NULL, TD_ARG_TEXT, "FIRST:END", "Only these columns" },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .fits_height = true,
    .result_size = sizeof(struct heatmap),
    .run = run,
    .text = text,
    .json = json,
};
