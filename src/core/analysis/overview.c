#include "core/analysis/overview.h"

#include "core/analysis/dataflow.h"
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/watch.h"

#include <ctype.h>
#include <math.h>

enum { MOST_ROWS = 8192 };

static const double HALF_OF_FLOAT16 = 32752;

struct filling {
    struct td_dump *dump;
    const char *prefix;
    struct td_overview *out;
    pthread_mutex_t lock; /* of the rows' list and of `by_name`; a column has one writer */
    struct td_map by_name;
};

/* An overflow and the NaN that follows it count alike, so that the earlier is looked at. */
static int importance(uint32_t flags)
{
    flags = flags & TD_PEAK_NAN ? TD_PEAK_POS_INF : flags;
    return flags ? 32 - __builtin_clz(flags) : 0;
}

bool td_peak_outranks(struct td_peak a, struct td_peak b)
{
    int order = importance(a.flags) - importance(b.flags);
    if (order)
        return order > 0;
    return a.flags > TD_PEAK_SEEN ? a.at < b.at
                                  : a.magnitude > b.magnitude || (isnan(b.magnitude) && !isnan(a.magnitude));
}

struct td_peak td_peak_merge(struct td_peak a, struct td_peak b)
{
    if (!a.flags || !b.flags)
        return a.flags ? a : b;
    return (struct td_peak){ b.magnitude > a.magnitude || isnan(a.magnitude) ? b.magnitude : a.magnitude,
                             td_peak_outranks(b, a) ? b.at : a.at, a.flags | b.flags };
}

uint32_t td_overview_column_start(const struct td_overview_range *range, uint32_t column)
{
    return range->first + (uint32_t)TD_CEIL_DIV((uint64_t)(range->end - range->first) * column, range->columns);
}

uint32_t td_overview_column_of(const struct td_overview_range *range, uint32_t at)
{
    return (uint32_t)((uint64_t)(at - range->first) * range->columns / (range->end - range->first));
}

/* NULL if the name is not asked for. `order` is the run and the position at which it was met. */
static struct td_overview_row *row_for(struct filling *f, const char *name, const char *module,
                                       enum td_quantity quantity, uint64_t order)
{
    if (!td_starts(name, f->prefix))
        return NULL;
    pthread_mutex_lock(&f->lock);
    struct td_entry *entry = td_map_at(&f->by_name, name, strlen(name));
    struct td_overview_row *row = entry->pointer;
    if (!row) {
        entry->pointer = row = td_calloc(1, sizeof *row + f->out->range.columns * sizeof *row->peaks);
        *row = (struct td_overview_row){ td_strdup(name), module, quantity, order };
        TD_PUSH(f->out->rows, row);
    }
    row->order = TD_MIN(row->order, order);
    pthread_mutex_unlock(&f->lock);
    return row;
}

static enum td_quantity quantity_of_role(enum td_role role)
{
    return role == TD_ROLE_PARAMETER                         ? TD_WEIGHTS
           : role == TD_ROLE_GRADIENT                        ? TD_GRADIENTS
           : role == TD_ROLE_BUFFER || role == TD_ROLE_STATE ? TD_STATE
                                                             : TD_OUTPUTS;
}

static uint32_t overflow_flag(const struct td_dtype *dtype, double magnitude)
{
    return magnitude >= HALF_OF_FLOAT16 && dtype == TD_DTYPE(TD_FLOAT16) ? TD_PEAK_NEAR_OVERFLOW : 0;
}

static struct td_peak peak_of_watched(const struct td_watched *entry, uint32_t at)
{
    uint32_t flags =
        TD_PEAK_SEEN | (entry->measured ? overflow_flag(entry->dtype, entry->magnitude) : TD_PEAK_UNKNOWN) |
        (entry->holds & TD_HOLDS_NAN ? TD_PEAK_NAN : 0) | (entry->holds & TD_HOLDS_NEG_INF ? TD_PEAK_NEG_INF : 0) |
        (entry->holds & TD_HOLDS_POS_INF ? TD_PEAK_POS_INF : 0);
    return (struct td_peak){ entry->measured ? entry->magnitude : NAN, at, flags };
}

/* Steps mostly repeat the one before, so an entry's row is first sought at its position there. */
static bool fill_watched_column(void *context, size_t column, struct td_error *err)
{
    struct filling *f = context;
    const struct td_overview_range *range = &f->out->range;
    td_watch_record record = { 0 };
    TD_LIST(struct known {
        const char *name;
        struct td_overview_row *row;
    }) last = { 0 };
    uint32_t end = td_overview_column_start(range, column + 1);
    bool ok = true;
    for (uint32_t at = td_overview_column_start(range, column); ok && at < end; at++) {
        uint32_t rank = range->across_ranks ? at : range->fixed, run = range->across_ranks ? range->fixed : at;
        if (run >= td_rank_run_count(f->dump, rank))
            continue;
        ok = td_run_watch_record(f->dump, rank, run, &record, err);
        for (size_t i = 0; ok && i < record.count; i++) {
            const struct td_watched *entry = &record.items[i];
            if (i == last.count)
                TD_PUSH(last, (struct known){ 0 });
            struct known *known = &last.items[i];
            if (known->name != entry->name)
                *known =
                    (struct known){ entry->name, entry->dtype && !td_is_inexact(entry->dtype)
                                                     ? NULL
                                                     : row_for(f, entry->name, entry->module,
                                                               quantity_of_role(entry->role), (uint64_t)at << 32 | i) };
            if (known->row)
                known->row->peaks[column] = td_peak_merge(known->row->peaks[column], peak_of_watched(entry, at));
        }
    }
    free(last.items);
    free(record.items);
    return ok;
}

static bool has_word_starting(const char *name, const char *start)
{
    for (const char *at = name; (at = strstr(at, start)); at++)
        if (at == name || !isalpha((uint8_t)at[-1]))
            return true;
    return false;
}

/* Or the node that hands one on. */
static bool is_variable(const struct td_timeline *timeline, const struct td_series *series)
{
    struct td_op op = td_dataflow_op(timeline, series);
    const struct td_node *node = op.flags & TD_OP_FORWARDS ? td_timeline_node(timeline, series) : NULL;
    if (node && node->data[TD_INPUTS].count && op.kind != TD_OP_VARIABLE_READ)
        op = td_op_describe(td_dump_format(timeline->dump)->ops, node->data[TD_INPUTS].items->node->op);
    return op.kind == TD_OP_VARIABLE || op.kind == TD_OP_VARIABLE_READ;
}

/* Where a dump does not say what a tensor is, the usual names and the op do. */
static enum td_quantity guess_quantity(const struct td_timeline *timeline, const struct td_series *series)
{
    static const char *const of_state[] = { "exp_avg", "momentum_", "running_", "moving_", "opt_state", "optimizer" };
    const char *last_word = series->node + strlen(series->node);
    if (has_word_starting(series->node, "grad"))
        return TD_GRADIENTS;
    for (size_t i = 0; i < TD_COUNT(of_state); i++)
        if (has_word_starting(series->node, of_state[i]))
            return TD_STATE;
    while (last_word > series->node && isalpha((uint8_t)last_word[-1]))
        last_word--;
    bool named_as_weight = td_word_in(last_word, "weight bias kernel scale embedding embeddings gamma beta") ||
                           has_word_starting(series->node, "params");
    bool is_weight = td_dump_format(timeline->dump)->ops ? is_variable(timeline, series) : named_as_weight;
    return is_weight ? TD_WEIGHTS : TD_OUTPUTS;
}

static struct td_peak peak_of_datum(struct td_dump *dump, td_id id, uint32_t at)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    enum td_health health = td_datum(dump, id)->health;
    struct td_peak peak = { td_stats_magnitude(&stats), at, TD_PEAK_SEEN };
    peak.flags |= overflow_flag(stats.dtype, peak.magnitude) | (stats.neg_inf ? TD_PEAK_NEG_INF : 0) |
                  (stats.pos_inf ? TD_PEAK_POS_INF : 0);
    if (stats.nan || (health == TD_BAD && !(peak.flags & TD_PEAK_BAD)))
        peak.flags |= TD_PEAK_NAN;
    if (health != TD_BAD && health != TD_FINE)
        peak.flags |= health == TD_DAMAGED ? TD_PEAK_DAMAGED : TD_PEAK_UNKNOWN;
    return peak;
}

/* Past the limit, the new names of each outermost scope share a row. */
static struct td_overview_row *row_of_series(struct filling *f, const struct td_timeline *timeline,
                                             const struct td_series *series)
{
    struct td_overview_row *row = td_map_get(&f->by_name, series->name);
    if (row || !td_starts(series->name, f->prefix))
        return row;
    enum td_quantity quantity = guess_quantity(timeline, series);
    if (f->out->rows.count < MOST_ROWS)
        return row_for(f, series->name, series->module, quantity, f->out->rows.count);
    size_t length = strlen(f->prefix), scope = length + strcspn(series->name + length, "./");
    bool scoped = series->name[scope] && f->out->rows.count < MOST_ROWS + MOST_ROWS / 8;
    char *rest = td_sprintf("%.*s*", (int)(scoped ? scope + 1 : length), series->name);
    row = row_for(f, rest, NULL, quantity, f->out->rows.count);
    free(rest);
    return row;
}

static bool fill_from_datums(struct filling *f, uint32_t at, struct td_error *err)
{
    const struct td_overview_range *range = &f->out->range;
    uint32_t rank = range->across_ranks ? at : range->fixed, number = range->across_ranks ? range->fixed : at;
    uint32_t column = td_overview_column_of(range, at);
    struct td_run run;
    if (number >= td_rank_run_count(f->dump, rank))
        return true;
    if (!td_dump_run(f->dump, rank, number, &run, err))
        return false;
    bool ok = td_measure_datums(f->dump, run.ids, run.count, TD_DEPTH_FULL, err);
    for (uint32_t i = 0; ok && i < run.count; i++) {
        const struct td_datum *datum = td_datum(f->dump, run.ids[i]);
        struct td_overview_row *row =
            datum->health == TD_NOT_FLOAT ? NULL : row_of_series(f, run.timeline, datum->series);
        if (row)
            row->peaks[column] = td_peak_merge(row->peaks[column], peak_of_datum(f->dump, run.ids[i], at));
    }
    td_timeline_unref(run.timeline);
    td_job_progress(at - range->first, range->end - range->first);
    return ok && td_job_poll(err);
}

static int row_order(const void *a, const void *b)
{
    return TD_ORDER((*(struct td_overview_row *const *)a)->order, (*(struct td_overview_row *const *)b)->order);
}

bool td_overview_fill(struct td_dump *dump, struct td_overview_range range, const char *prefix, struct td_overview *out,
                      struct td_error *err)
{
    struct filling f = { dump, prefix, out, PTHREAD_MUTEX_INITIALIZER };
    bool watched = td_dump_format(dump)->has_journal, ok = true;
    *out = (struct td_overview){ range };
    td_job_label("mapping");
    if (watched)
        ok = td_parallel(range.columns, fill_watched_column, &f, err);
    for (uint32_t at = range.first; !watched && ok && at < range.end; at++)
        ok = fill_from_datums(&f, at, err);
    TD_SORT_LIST(out->rows, row_order);
    td_map_free(&f.by_name, NULL);
    return ok;
}

void td_overview_free(struct td_overview *overview)
{
    for (size_t i = 0; i < overview->rows.count; i++) {
        free(overview->rows.items[i]->name);
        free(overview->rows.items[i]);
    }
    free(overview->rows.items);
}
