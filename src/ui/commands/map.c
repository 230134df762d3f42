/* map: a whole job at a glance, as modules against steps or ranks. */
#include "core/base/text.h"
#include "format/map_text.h"
#include "ui/engine/execute.h"

#include <inttypes.h>
#include <math.h>

enum { MODULE, OF, ACROSS, STEPS, RANKS, DEPTH, RUN };

struct map {
    struct td_map_request request;
    uint32_t json_columns;
};

/* The first run or rank that is labelled `number` or later. */
static uint32_t position_of(const struct td_map_request *request, bool own_steps, uint64_t number)
{
    uint32_t at = own_steps ? 0 : (uint32_t)TD_MIN(number, request->extent);
    while (own_steps && at < request->extent &&
           (uint64_t)td_dump_run_label(request->dump, request->rank, at).step < number)
        at++;
    return at;
}

static bool narrow(struct td_map_request *request, const char *text, struct td_error *err)
{
    const char *colon = strchr(text, ':'), *unit = request->range.across_ranks ? "ranks" : "steps";
    bool own_steps = !request->range.across_ranks && td_runs_have_own_steps(request->dump, request->rank);
    uint64_t first = 0, end = UINT64_MAX;
    if (!colon || (colon > text && !td_parse_unsigned(text, colon - text, &first)) ||
        (colon[1] && !td_parse_unsigned(colon + 1, strlen(colon + 1), &end)))
        return td_fail(err, "--%s takes FIRST:END, not \"%s\"", unit, text);
    request->range.first = position_of(request, own_steps, first);
    request->range.end = position_of(request, own_steps, end);
    return request->range.first < request->range.end || td_fail(err, "there are no %s in %s", unit, text);
}

static bool run(struct td_call *call, void *result)
{
    struct map *map = result;
    const struct td_arg *args = call->args;
    uint32_t rank = call->answer->run.timeline->rank, number = call->answer->run.number;
    uint32_t runs = TD_MAX(td_rank_run_count(call->dump, rank), 1), ranks = td_dump_rank_count(call->dump);
    bool across_ranks =
        args[ACROSS].text ? args[ACROSS].integer : args[RANKS].text || (runs == 1 && ranks > 1 && !args[STEPS].text);
    if (across_ranks && !ranks)
        return td_fail(call->err, "%s has no ranks", td_dump_path(call->dump));
    if (args[across_ranks ? STEPS : RANKS].text)
        return td_fail(call->err, "a map is across steps or across ranks; --run and --rank choose the other");
    map->request = (struct td_map_request){
        .dump = call->dump,
        .range = { across_ranks, across_ranks ? number : rank, 0, across_ranks ? ranks : runs },
        .extent = across_ranks ? ranks : runs,
        .rank = rank,
        .run = number,
        .quantity = args[OF].text ? (enum td_quantity)args[OF].integer : TD_QUANTITIES,
        .prefix = td_or(args[MODULE].text, ""),
        .depth = (uint32_t)TD_MIN(args[DEPTH].integer, UINT32_MAX),
    };
    map->json_columns = td_map_text_columns(&call->context->layout);
    const char *window = args[across_ranks ? RANKS : STEPS].text;
    return !window || narrow(&map->request, window, call->err);
}

static struct td_job_map *make_map(const struct td_answer *answer, uint32_t columns, struct td_error *err)
{
    struct td_map_request request = ((const struct map *)answer->result)->request;
    request.range.columns = columns;
    struct td_job_map *map = td_job_map_new(&request, err);
    if (!map || map->overview.rows.count || !*request.prefix)
        return map;
    td_job_map_unref(map);
    return td_fail_null(err, "no float tensor's name starts with \"%s\"", request.prefix);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    struct td_job_map *map = make_map(answer, td_map_text_columns(layout), err);
    return map ? td_map_text_new(map, layout) : NULL;
}

static void add_json_row(const struct td_job_map *map, struct td_fold_row row, struct td_json *out)
{
    const struct td_peak *peaks = td_job_map_peaks(map, row.member), *end = peaks + map->request.range.columns;
    td_json_open(out, NULL, '{');
    td_json_string(out, "name", td_job_map_name(map, row.member));
    td_json_uint(out, "depth", map->outline->groups.items[row.group].depth);
    td_json_bool(out, "group", row.member & TD_GROUP_BIT);
    td_json_open(out, "values", '[');
    for (const struct td_peak *peak = peaks; peak < end; peak++)
        td_json_real_if(out, NULL, peak->flags & TD_PEAK_BAD || (peak->flags && !isnan(peak->magnitude)),
                        peak->flags & TD_PEAK_NAN       ? NAN
                        : peak->flags & TD_PEAK_POS_INF ? INFINITY
                        : peak->flags & TD_PEAK_NEG_INF ? -INFINITY
                                                        : peak->magnitude);
    td_json_close(out, ']');
    td_json_close(out, '}');
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    struct td_job_map *map = make_map(answer, ((const struct map *)answer->result)->json_columns, err);
    if (!map)
        return false;
    const struct td_overview_range *range = &map->request.range;
    td_json_string(out, "of", td_quantity_name(map->request.quantity));
    td_json_string(out, "across", range->across_ranks ? "ranks" : "steps");
    td_json_uint_if(out, "run", range->across_ranks, range->fixed);
    td_json_uint_if(out, "rank", !range->across_ranks && td_dump_rank_count(answer->dump), range->fixed);
    td_json_open(out, "columns", '[');
    for (uint32_t column = 0; column < range->columns; column++) {
        td_json_open(out, NULL, '{');
        td_json_uint(out, "first", td_job_map_label(map, td_overview_column_start(range, column)));
        td_json_uint(out, "last", td_job_map_label(map, td_overview_column_start(range, column + 1) - 1));
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    td_refs_add(&map->outline->refs);
    struct td_folds folds = td_folds_new(map->outline, SIZE_MAX);
    if (map->request.depth)
        td_folds_open_levels(&folds, map->request.depth);
    td_json_open(out, "rows", '[');
    for (size_t i = 0; i < folds.rows.count; i++)
        add_json_row(map, folds.rows.items[i], out);
    td_json_close(out, ']');
    td_folds_free(&folds);
    td_job_map_unref(map);
    return true;
}

const struct td_command td_cmd_map = {
    .name = "map",
    .summary = "Draw the whole job: modules against steps or ranks",
    .details = "A cell is the largest magnitude under it, on a log scale that is the row's own. N marks a NaN and I an "
               "infinity. Enter or a click lists that step, at that module.",
    .example = "map --of weights",
    .params = {
        [MODULE] = { "MODULE", NULL, TD_ARG_TENSOR, NULL, "Only the names that start like this", .optional = true },
        [OF] = { "--of", NULL, TD_ARG_CHOICE, TD_QUANTITY_NAMES, "What to show; state is buffers and optimizer state" },
        [ACROSS] = { "--across", NULL, TD_ARG_CHOICE, "steps ranks", "The steps of one rank, or the ranks in one run" },
        [STEPS] = { "--steps", NULL, TD_ARG_TEXT, "FIRST:END", "Only these steps, as the map numbers them" },
        [RANKS] = { "--ranks", NULL, TD_ARG_TEXT, "FIRST:END", "Only these ranks" },
        [DEPTH] = { "--depth", NULL, TD_ARG_COUNT, "N", "Show N levels of modules, not as many as fit" },
        [RUN] = TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .fits_height = true,
    .replaces_itself = true,
    .grows = true,
    .result_size = sizeof(struct map),
    .run = run,
    .text = text,
    .json = json,
};
