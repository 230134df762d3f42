#include "format/job_map.h"

#include "core/base/text.h"
#include "core/dump/dump.h"
#include "format/labels.h"

#include <inttypes.h>

const char *td_quantity_name(enum td_quantity quantity)
{
    static const char *const names[] = { "outputs", "gradients", "weights", "state" };
    return names[quantity];
}

bool td_runs_have_own_steps(struct td_dump *dump, uint32_t rank)
{
    int64_t before = TD_NO_STEP;
    for (uint32_t run = 0, count = td_rank_run_count(dump, rank); run < count; run++) {
        int64_t step = td_dump_run_label(dump, rank, run).step;
        if (step <= before)
            return false;
        before = step;
    }
    return before != TD_NO_STEP;
}

static uint32_t first_fault(const struct td_job_map *map, enum td_quantity quantity)
{
    struct td_peak peak = map->quantities[quantity];
    return peak.flags & (TD_PEAK_NAN | TD_PEAK_POS_INF) ? peak.at : UINT32_MAX;
}

/* What went bad before any output did. Gradients alone do not count, as a scaler lets them overflow. */
static enum td_quantity spoiled_first(const struct td_job_map *map)
{
    enum td_quantity kept = first_fault(map, TD_STATE) < first_fault(map, TD_WEIGHTS) ? TD_STATE : TD_WEIGHTS;
    if (first_fault(map, kept) >= first_fault(map, TD_OUTPUTS))
        return TD_QUANTITIES;
    return first_fault(map, TD_GRADIENTS) == first_fault(map, kept) ? TD_GRADIENTS : kept;
}

/* Without a fault elsewhere it is the outputs, unless there is little more of them than a loss. */
static void choose_quantity(struct td_job_map *map)
{
    static const enum td_quantity preferred[] = { TD_OUTPUTS, TD_WEIGHTS, TD_GRADIENTS, TD_STATE };
    size_t counts[TD_QUANTITIES] = { 0 };
    for (size_t i = 0; i < map->overview.rows.count; i++) {
        const struct td_overview_row *row = map->overview.rows.items[i];
        counts[row->quantity]++;
        for (uint32_t column = 0; column < map->request.range.columns; column++)
            map->quantities[row->quantity] = td_peak_merge(map->quantities[row->quantity], row->peaks[column]);
    }
    if (map->request.quantity == TD_QUANTITIES)
        map->request.quantity = spoiled_first(map);
    for (size_t least = 2; least && map->request.quantity == TD_QUANTITIES; least--)
        for (size_t i = TD_COUNT(preferred); i--;)
            map->request.quantity = counts[preferred[i]] >= least ? preferred[i] : map->request.quantity;
    if (map->request.quantity == TD_QUANTITIES)
        map->request.quantity = TD_OUTPUTS;
}

/* A module with nothing under it but its output goes by the module's name. */
static const char *label_of(const struct td_outline *outline, const struct td_overview_row *row)
{
    const struct td_entry *scope =
        row->module && td_ends(row->name, "/output")
            ? td_map_find(&outline->by_path, row->name, strlen(row->name) - strlen("/output"))
            : NULL;
    return scope && !outline->groups.items[scope->number].depth ? scope->key : row->name;
}

static void make_tree(struct td_job_map *map)
{
    struct td_outline *outline = map->outline = td_outline_new();
    size_t columns = map->request.range.columns;
    for (size_t i = 0; i < map->overview.rows.count; i++) {
        const struct td_overview_row *row = map->overview.rows.items[i];
        if (row->quantity == map->request.quantity)
            td_outline_add(
                outline,
                td_outline_scope(outline, row->name, td_dotted_length(map->request.dump, row->name, row->module)), i);
    }
    td_outline_finish(outline);
    map->group_peaks = td_calloc(outline->groups.count * columns, sizeof *map->group_peaks);
    for (size_t index = outline->groups.count; index--;) { /* the inner ones first */
        const struct td_group *group = &outline->groups.items[index];
        struct td_peak *peaks = map->group_peaks + index * columns;
        for (size_t i = 0; group->end > group->first && i < group->members.count; i++) {
            const struct td_peak *inner = td_job_map_peaks(map, group->members.items[i]);
            td_name_set_add(&map->names, td_job_map_name(map, group->members.items[i]) + group->prefix);
            for (size_t column = 0; column < columns; column++)
                peaks[column] = td_peak_merge(peaks[column], inner[column]);
        }
    }
}

struct td_job_map *td_job_map_new(const struct td_map_request *request, struct td_error *err)
{
    struct td_job_map *map = TD_NEW(struct td_job_map, .request = *request);
    struct td_overview_range *range = &map->request.range;
    range->columns = TD_MAX(1, TD_MIN(range->columns, range->end - range->first));
    if (!td_overview_fill(request->dump, *range, request->prefix, &map->overview, err)) {
        td_job_map_unref(map);
        return NULL;
    }
    map->own_steps = !range->across_ranks && td_runs_have_own_steps(request->dump, range->fixed);
    choose_quantity(map);
    make_tree(map);
    return map;
}

void td_job_map_unref(struct td_job_map *map)
{
    if (!map || !td_refs_drop(&map->refs))
        return;
    td_overview_free(&map->overview);
    td_outline_unref(map->outline);
    td_name_set_free(&map->names);
    free(map->group_peaks);
    free(map);
}

const char *td_job_map_name(const struct td_job_map *map, uint32_t member)
{
    const struct td_group *group = td_outline_group(map->outline, member);
    return group ? group->path : label_of(map->outline, map->overview.rows.items[member]);
}

const struct td_peak *td_job_map_peaks(const struct td_job_map *map, uint32_t member)
{
    return member & TD_GROUP_BIT ? map->group_peaks + (size_t)(member & ~TD_GROUP_BIT) * map->request.range.columns
                                 : map->overview.rows.items[member]->peaks;
}

td_id td_job_map_source(const struct td_job_map *map, uint32_t member, uint32_t column)
{
    const struct td_group *group = td_outline_group(map->outline, member);
    if (!group)
        return member;
    td_id best = map->outline->ids.items[group->first];
    for (uint32_t at = group->first + 1; at < group->end; at++) {
        td_id id = map->outline->ids.items[at];
        struct td_peak own = td_job_map_peaks(map, id)[column], other = td_job_map_peaks(map, best)[column];
        if (td_peak_outranks(own, other) || (!td_peak_outranks(other, own) && id < best))
            best = id;
    }
    return best;
}

uint64_t td_job_map_label(const struct td_job_map *map, uint32_t at)
{
    return map->own_steps ? (uint64_t)td_dump_run_label(map->request.dump, map->request.range.fixed, at).step : at;
}

const char *td_job_map_unit(const struct td_job_map *map)
{
    if (map->request.range.across_ranks)
        return "rank";
    return map->own_steps || td_dump_format(map->request.dump)->has_journal ? "step" : "run";
}

static struct td_buffer begin_command(const struct td_job_map *map, enum td_quantity quantity)
{
    struct td_buffer command = { 0 };
    td_buffer_printf(&command, "map --of %s", td_quantity_name(quantity));
    if (*map->request.prefix) {
        td_buffer_putc(&command, ' ');
        td_quote(&command, map->request.prefix);
    }
    return command;
}

static void add_place(struct td_buffer *command, const struct td_job_map *map, uint32_t rank, uint32_t run)
{
    td_buffer_printf(command, " --run %" PRIu32, run);
    if (td_dump_rank_count(map->request.dump) > 1)
        td_buffer_printf(command, " --rank %" PRIu32, rank);
}

char *td_job_map_command(const struct td_job_map *map, enum td_quantity quantity, uint32_t first, uint32_t end)
{
    const struct td_map_request *request = &map->request;
    struct td_buffer command = begin_command(map, quantity);
    add_place(&command, map, request->rank, request->run);
    td_buffer_printf(&command, " --%s %" PRIu64 ":", request->range.across_ranks ? "ranks" : "steps",
                     td_job_map_label(map, first));
    if (end < request->extent) /* an open end grows with the dump */
        td_buffer_printf(&command, "%" PRIu64, td_job_map_label(map, end));
    return command.data;
}

char *td_job_map_turned_command(const struct td_job_map *map, uint32_t at)
{
    const struct td_map_request *request = &map->request;
    bool ranks = request->range.across_ranks;
    struct td_buffer command = begin_command(map, request->quantity);
    add_place(&command, map, ranks ? at : request->rank, ranks ? request->run : at);
    td_buffer_puts(&command, ranks ? "" : " --across ranks");
    return command.data;
}

char *td_job_map_open_command(const struct td_job_map *map, uint32_t member, uint32_t column)
{
    const struct td_overview_range *range = &map->request.range;
    td_id source = td_job_map_source(map, member, column);
    struct td_peak peak = td_job_map_peaks(map, source)[column];
    uint32_t at = peak.flags ? peak.at : td_overview_column_start(range, column);
    struct td_buffer command = { 0 };
    td_buffer_puts(&command, "list_tensors --go_to ");
    td_quote(&command, map->overview.rows.items[source]->name);
    add_place(&command, map, range->across_ranks ? at : range->fixed, range->across_ranks ? range->fixed : at);
    return command.data;
}
