/* Pairing the datums of two runs by name, and finding the first pair that differs. */
#include "core/analysis/diff/diff.h"

#include "core/analysis/dataflow.h"
#include "core/base/job.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"

#include <math.h>

struct rename {
    struct td_pattern *pattern;
    const char *replacement;
};

/* The series of the second side that bear one name. They are paired in order, whatever their devices. */
struct namesakes {
    td_ids positions;
    size_t taken;
};

/* What a series of the first side is paired with. */
struct partner {
    struct td_span_ids dumps;
    uint32_t first_number; /* of the first side's dumps in the run */
};

struct pairing {
    const struct td_run *runs[2];
    const struct td_diff_options *options;
    TD_LIST(struct rename) renames;
    td_id *partners; /* by position in the first run */
    size_t batch;
    pthread_mutex_t lock;
    struct td_diff *out;
};

static bool parse_renames(struct pairing *pairing, struct td_error *err)
{
    const td_strings *renames = pairing->options->renames;
    for (size_t i = 0; renames && i < renames->count; i++) {
        const char *equals = strrchr(renames->items[i], '=');
        if (!equals)
            return td_fail(err, "--rename takes REGEX=TEXT, not \"%s\"", renames->items[i]);
        char *regex = td_strndup(renames->items[i], equals - renames->items[i]);
        TD_PUSH(pairing->renames, (struct rename){ td_pattern_new(regex, TD_ANYWHERE, err), equals + 1 });
        free(regex);
        if (!TD_LAST(pairing->renames).pattern)
            return false;
    }
    return true;
}

/* The name under which a series is paired: without ":0", so that a node matches an array of the same name. */
static char *key_of(const struct pairing *pairing, const struct td_series *series, bool renamed, struct td_error *err)
{
    char *name = td_strdup(series->name);
    for (size_t i = 0; renamed && name && i < pairing->renames.count; i++) {
        char *before = name;
        name =
            td_pattern_replace(pairing->renames.items[i].pattern, before, pairing->renames.items[i].replacement, err);
        free(before);
    }
    if (name && td_ends(name, ":0"))
        name[strlen(name) - 2] = '\0';
    return name;
}

typedef TD_LIST(struct td_span_ids) spans;

static int by_place(const void *left, const void *right, void *dump)
{
    const struct td_series *a = td_datum(dump, *((const struct td_span_ids *)left)->ids)->series;
    const struct td_series *b = td_datum(dump, *((const struct td_span_ids *)right)->ids)->series;
    int order = a->place->is_device ? strcmp(a->place->label, b->place->label) : TD_ORDER(a->place->id, b->place->id);
    return order ? order : strcmp(a->name, b->name);
}

/* One span for each series of the run that stands for its tensor, in the order of their places. */
static spans spans_of(const struct td_run *run)
{
    spans all = { 0 };
    struct td_dump *dump = run->timeline->dump;
    for (uint32_t i = 0; i < run->count; i++) {
        td_id id = run->ids[i];
        struct td_span_ids dumps = td_timeline_dumps_in_run(run->timeline, td_datum(dump, id)->series, run->number);
        if (dumps.count && *dumps.ids == id && td_dataflow_best(run->timeline, id) == id)
            TD_PUSH(all, dumps);
    }
    if (all.count)
        qsort_r(all.items, all.count, sizeof *all.items, by_place, dump);
    return all;
}

static void free_namesakes(void *namesakes)
{
    free(((struct namesakes *)namesakes)->positions.items);
    free(namesakes);
}

static void add_unpaired(td_ids *unpaired, struct td_span_ids span, uint32_t from)
{
    for (uint32_t i = from; i < span.count; i++)
        TD_PUSH(*unpaired, span.ids[i]);
}

/* Pairs what is still unpaired of both sides by name, with the renaming applied to the sides that `renamed` has bits
 * for. */
static bool pair_by_name(struct pairing *pairing, spans sides[2], unsigned renamed, struct td_map *partners,
                         struct td_error *err)
{
    struct td_map by_name = { 0 };
    bool ok = true;
    for (int side = 1; side >= 0; side--)
        for (size_t i = 0; ok && i < sides[side].count; i++) {
            struct td_span_ids *span = &sides[side].items[i];
            if (!span->count)
                continue;
            char *key = key_of(pairing, td_datum(pairing->runs[side]->timeline->dump, *span->ids)->series,
                               renamed >> side & 1, err);
            struct td_entry *entry = (ok = key != NULL) ? td_map_at(&by_name, key, strlen(key)) : NULL;
            free(key);
            if (entry && side && !entry->pointer)
                entry->pointer = td_calloc(1, sizeof(struct namesakes));
            struct namesakes *namesakes = entry ? entry->pointer : NULL;
            if (namesakes && side) {
                TD_PUSH(namesakes->positions, i);
            } else if (namesakes && namesakes->taken < namesakes->positions.count) {
                struct td_span_ids *other = &sides[1].items[namesakes->positions.items[namesakes->taken++]];
                const struct td_series *series = td_datum(pairing->runs[0]->timeline->dump, *span->ids)->series;
                td_map_at(partners, &series, sizeof series)->pointer =
                    TD_NEW(struct partner, *other, td_datum(pairing->runs[0]->timeline->dump, *span->ids)->number);
                add_unpaired(&pairing->out->unpaired[0], *span, other->count);
                add_unpaired(&pairing->out->unpaired[1], *other, span->count);
                span->count = other->count = 0;
            }
        }
    td_map_free(&by_name, free_namesakes);
    return ok;
}

static bool pair_up(struct pairing *pairing, struct td_error *err)
{
    const struct td_run *run = pairing->runs[0];
    spans sides[2] = { spans_of(run), spans_of(pairing->runs[1]) };
    struct td_map partners = { 0 };
    /* A renaming may be meant for either side, or to bring both to a common name. */
    static const unsigned attempts[] = { 1, 2, 3, 0 };
    bool ok = true;
    for (size_t i = pairing->renames.count ? 0 : TD_COUNT(attempts) - 1; ok && i < TD_COUNT(attempts); i++)
        ok = pair_by_name(pairing, sides, attempts[i], &partners, err);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            add_unpaired(&pairing->out->unpaired[side], sides[side].items[i], 0);
        free(sides[side].items);
    }
    for (uint32_t i = 0; i < run->count; i++) {
        const struct td_datum *datum = td_datum(run->timeline->dump, run->ids[i]);
        const struct td_entry *entry = td_map_find(&partners, &datum->series, sizeof datum->series);
        const struct partner *partner = entry ? entry->pointer : NULL;
        bool wanted = pairing->options->only == TD_NO_ID || pairing->options->only == run->ids[i];
        uint32_t turn = partner ? datum->number - partner->first_number : 0;
        pairing->partners[i] = wanted && partner && turn < partner->dumps.count ? partner->dumps.ids[turn] : TD_NO_ID;
    }
    td_map_free(&partners, free);
    return ok;
}

static bool figures_differ(double a, double b, struct td_tolerance tolerance)
{
    return fabs(a - b) > tolerance.atol + tolerance.rtol * fabs(b);
}

static enum td_verdict compare_summaries(const struct td_stats *a, const struct td_stats *b,
                                         struct td_tolerance tolerance)
{
    unsigned both = a->known & b->known;
    bool differ = (both & TD_KNOW_SIZE && a->size != b->size) || (both & TD_KNOW_HEALTH && a->bad != b->bad) ||
                  (both & TD_KNOW_NAN && a->nan != b->nan) ||
                  (both & TD_KNOW_INF && (a->neg_inf != b->neg_inf || a->pos_inf != b->pos_inf)) ||
                  (both & TD_KNOW_MOMENTS &&
                   (figures_differ(a->min, b->min, tolerance) || figures_differ(a->max, b->max, tolerance)));
    return differ ? TD_SUMMARIES_DIFFER : TD_NOT_COMPARED;
}

static bool compare_records(const struct pairing *pairing, struct td_record records[2], struct td_difference *pair,
                            struct td_error *err)
{
    const struct td_tensor *a = records[0].tensor, *b = records[1].tensor;
    const struct td_dtype *x = records[0].stats.dtype, *y = records[1].stats.dtype, *unknown = TD_DTYPE(TD_FLOAT32);
    struct td_tolerance asked = pairing->options->tolerance,
                        usual = td_default_tolerance(x ? x : unknown, y ? y : unknown);
    pair->tolerance =
        (struct td_tolerance){ asked.rtol < 0 ? usual.rtol : asked.rtol, asked.atol < 0 ? usual.atol : asked.atol };
    if (records[0].stats.known & records[1].stats.known & TD_KNOW_SHAPE &&
        !td_shape_equal(&records[0].shape, &records[1].shape)) {
        pair->verdict = TD_SHAPES_DIFFER;
    } else if (!a || !b) {
        for (int side = 0; side < 2; side++)
            if (records[side].tensor &&
                !td_tensor_stats(records[side].tensor, TD_DEPTH_FULL, &records[side].stats, err))
                return false;
        pair->verdict = compare_summaries(&records[0].stats, &records[1].stats, pair->tolerance);
    } else if (td_is_numeric(a->dtype) != td_is_numeric(b->dtype)) {
        pair->verdict = TD_KINDS_DIFFER;
    } else {
        if (!td_compare(a, b, pair->tolerance, &pair->comparison, err))
            return false;
        pair->verdict = pair->comparison.different ? TD_VALUES_DIFFER : TD_AGREE;
    }
    return true;
}

static bool compare_batch(void *context, size_t index, struct td_error *err)
{
    struct pairing *pairing = context;
    const struct td_run *run = pairing->runs[0];
    for (size_t i = index * pairing->batch; i < TD_MIN((index + 1) * pairing->batch, run->count); i++) {
        struct td_difference pair = { run->ids[i], pairing->partners[i] };
        struct td_record records[2];
        if (pair.b == TD_NO_ID)
            continue;
        bool loaded = td_datum_load(run->timeline->dump, pair.a, &records[0], err);
        loaded &= td_datum_load(pairing->runs[1]->timeline->dump, pair.b, &records[1], err);
        if (!loaded || !compare_records(pairing, records, &pair, err))
            pair.verdict = TD_UNREADABLE;
        td_tensor_unref(records[0].tensor);
        td_tensor_unref(records[1].tensor);
        if (!td_job_poll(err))
            return false;
        pthread_mutex_lock(&pairing->lock);
        pairing->out->compared += pair.verdict < TD_NOT_COMPARED;
        pairing->out->not_compared += pair.verdict == TD_NOT_COMPARED;
        pairing->out->unreadable += pair.verdict == TD_UNREADABLE;
        if ((pair.verdict != TD_AGREE && pair.verdict < TD_NOT_COMPARED) || pairing->options->only != TD_NO_ID) {
            for (int side = 0; side < 2; side++)
                pair.shapes[side] = td_map_at(&pairing->out->shapes, records[side].shape.dims,
                                              records[side].shape.rank * sizeof(uint64_t));
            TD_PUSH(pairing->out->differences, pair);
        }
        pthread_mutex_unlock(&pairing->lock);
    }
    return true;
}

static int by_time(const void *a, const void *b, void *dump)
{
    return td_time_order(((const struct td_difference *)a)->a, ((const struct td_difference *)b)->a, dump);
}

/* The earliest difference none of whose recorded inputs differs. */
static size_t first_with_agreeing_inputs(const struct td_timeline *timeline, const struct td_diff *diff)
{
    struct td_map differing = { 0 };
    td_ids sources = { 0 };
    size_t first = 0;
    for (size_t i = 0; i < diff->differences.count; i++)
        td_map_at(&differing, &diff->differences.items[i].a, sizeof(td_id));
    for (; first < diff->differences.count; first++) {
        size_t k = 0;
        td_dataflow_sources(timeline, diff->differences.items[first].a, &sources);
        while (k < sources.count && !td_map_find(&differing, &sources.items[k], sizeof(td_id)))
            k++;
        if (k == sources.count)
            break;
    }
    td_map_free(&differing, NULL);
    free(sources.items);
    return first < diff->differences.count ? first : 0;
}

bool td_diff_runs(const struct td_run *a, const struct td_run *b, const struct td_diff_options *options,
                  struct td_diff *out, struct td_error *err)
{
    struct pairing pairing = { { a, b },
                               options,
                               .partners = td_calloc(a->count, sizeof(td_id)),
                               .batch = a->count / 1024 + 1,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .out = out };
    size_t before = out->differences.count;
    td_job_label("comparing");
    bool ok = parse_renames(&pairing, err) && pair_up(&pairing, err) &&
              td_parallel(TD_CEIL_DIV(a->count, pairing.batch), compare_batch, &pairing, err);
    if (ok && out->differences.count > before)
        qsort_r(out->differences.items + before, out->differences.count - before, sizeof(struct td_difference), by_time,
                a->timeline->dump);
    if (ok && !before)
        out->first = first_with_agreeing_inputs(a->timeline, out);
    for (size_t i = 0; i < pairing.renames.count; i++)
        td_pattern_free(pairing.renames.items[i].pattern);
    free(pairing.renames.items);
    free(pairing.partners);
    return ok;
}

void td_diff_free(struct td_diff *diff)
{
    td_map_free(&diff->shapes, NULL);
    free(diff->differences.items);
    free(diff->unpaired[0].items);
    free(diff->unpaired[1].items);
}

struct td_shape td_difference_shape(const struct td_difference *difference, int side)
{
    const struct td_entry *dims = difference->shapes[side];
    struct td_shape shape = { .rank = dims->length / sizeof(uint64_t) };
    memcpy(shape.dims, dims->key, dims->length);
    return shape;
}
