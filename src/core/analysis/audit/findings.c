/* Deciding what in an audit's measurements is a finding. docs/audit.md gives the rules to users. */
#include "core/analysis/audit/audit_private.h"
#include "core/analysis/diff/compare.h"
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"

#include <math.h>

enum {
    FEWEST_VALUES = 16, /* smaller tensors are equal, or differ in scale, by chance */
    FEWEST_SIBLINGS = 3,
    MATRIX_SCALE_RATIO = 6,
    VECTOR_SCALE_RATIO = 16, /* the first norm of a healthy model may be 8 times below the rest */
};
static const double UNDERFLOW_SHARE = 0.01;

static struct td_finding *add(struct td_audit *audit, enum td_finding_kind kind, const struct td_audit_item *item,
                              double severity)
{
    TD_PUSH(audit->findings, (struct td_finding){ kind, item, severity });
    return &TD_LAST(audit->findings);
}

static double share(uint64_t part, uint64_t whole)
{
    return (double)part / (double)TD_MAX(whole, 1);
}

/* A vector starts out as ones if it multiplies, as a norm's weight does, and as zeros if it is added. */
static bool is_constant_by_design(const struct td_audit *audit, const struct td_audit_item *item)
{
    const char *name = td_audit_name(audit, item);
    bool is_added = strstr(name, "bias") || td_ends(name, "beta") || td_ends(name, "mean") || td_ends(name, "offset") ||
                    td_ends(name, ".b") || td_ends(name, "/b");
    return item->size < 2 ||
           (item->long_axes < 2 && (!td_is_inexact(item->dtype) || item->values.first.real == !is_added));
}

static void judge_channels(struct td_audit *audit, const struct td_audit_item *item)
{
    for (int side = 0; side < 2; side++) {
        const struct td_channels *channels = &item->values.channels[side];
        if (channels->dead)
            add(audit, side ? TD_FINDING_DEAD_COLUMNS : TD_FINDING_DEAD_ROWS, item,
                share(channels->dead, channels->count))
                ->channels = channels;
        if (channels->outliers)
            add(audit, TD_FINDING_OUTLIER, item, channels->ratio)->channels = channels;
    }
}

static void judge_alone(struct td_audit *audit, const struct td_audit_item *item)
{
    const struct td_value_profile *values = &item->values;
    uint64_t infinities = values->neg_inf + values->pos_inf;
    if (item->is_bad)
        add(audit, values->nan || !infinities ? TD_FINDING_NAN : TD_FINDING_INF, item,
            share(values->nan + infinities, item->size));
    if (!item->is_weight)
        return;
    if (values->overflow)
        add(audit, TD_FINDING_OVERFLOW, item, share(values->overflow, item->size));
    if (share(values->flushed, item->size) >= UNDERFLOW_SHARE)
        add(audit, TD_FINDING_UNDERFLOW, item, share(values->flushed, item->size));
    if (!values->is_constant)
        judge_channels(audit, item);
    else if (!item->is_bad && !is_constant_by_design(audit, item))
        add(audit, TD_FINDING_CONSTANT, item, (double)item->size);
}

/* Whether it can be held against other tensors. */
static bool is_comparable(const struct td_audit_item *item)
{
    return item->is_weight && item->was_read && td_is_numeric(item->dtype) && item->size >= FEWEST_VALUES &&
           !item->is_bad && !item->values.is_constant;
}

static bool are_equal(struct td_audit *audit, td_id a, td_id b, struct td_error *err)
{
    struct td_tensor *x = td_datum_tensor(audit->dump, a, err), *y = x ? td_datum_tensor(audit->dump, b, err) : NULL;
    struct td_comparison comparison;
    bool equal = y && td_shape_equal(&x->shape, &y->shape) &&
                 td_compare(x, y, (struct td_tolerance){ 0 }, &comparison, err) && !comparison.different;
    td_tensor_unref(x);
    td_tensor_unref(y);
    return equal;
}

struct original {
    td_id id;
    size_t finding; /* its index plus one, once there is a duplicate */
};

/* A fingerprint only suggests a duplicate, and reading both again proves it. All copies of a tensor are one finding. */
static bool find_duplicates(struct td_audit *audit, struct td_error *err)
{
    struct td_map originals = { 0 };
    for (size_t i = 0; i < audit->items.count && !td_job_cancelled(); i++) {
        const struct td_audit_item *item = &audit->items.items[i];
        if (!is_comparable(item))
            continue;
        uint64_t key[] = { item->shape_hash, item->values.fingerprint };
        struct td_entry *entry = td_map_at(&originals, key, sizeof key);
        struct original *original = entry->pointer;
        if (!original) {
            entry->pointer = TD_NEW(struct original, item->id);
        } else if (are_equal(audit, original->id, item->id, err)) {
            if (original->finding)
                audit->findings.items[original->finding - 1].others++;
            else
                add(audit, TD_FINDING_DUPLICATE, item, (double)item->size)->original = original->id;
            original->finding = original->finding ? original->finding : audit->findings.count;
        }
    }
    td_map_free(&originals, free);
    return td_job_poll(err);
}

typedef TD_LIST(const struct td_audit_item *) siblings;

static int compare_scales(const void *a, const void *b)
{
    const struct td_audit_item *x = *(const struct td_audit_item *const *)a,
                               *y = *(const struct td_audit_item *const *)b;
    return TD_ORDER(x->values.scale, y->values.scale);
}

static void judge_siblings(struct td_audit *audit, siblings *all)
{
    qsort(all->items, all->count, sizeof *all->items, compare_scales);
    /* Where the two in the middle are far apart, there is no usual scale. */
    double low = all->items[(all->count - 1) / 2]->values.scale, usual = all->items[all->count / 2]->values.scale;
    for (size_t i = 0; all->count >= FEWEST_SIBLINGS && i < all->count; i++) {
        const struct td_audit_item *item = all->items[i];
        double ratio = fmax(item->values.scale / usual, low / item->values.scale);
        if (ratio < (item->long_axes > 1 ? MATRIX_SCALE_RATIO : VECTOR_SCALE_RATIO))
            continue;
        struct td_finding *finding = add(audit, TD_FINDING_SCALE, item, ratio);
        finding->usual_scale = item->values.scale > usual ? usual : low;
        finding->others = all->count - 1;
    }
}

/* Siblings have one dtype and shape, and one name but for the number of their layer. */
static void find_odd_scales(struct td_audit *audit)
{
    struct td_map groups = { 0 };
    struct td_buffer key = { 0 };
    for (size_t i = 0; i < audit->items.count; i++) {
        const struct td_audit_item *item = &audit->items.items[i];
        const char *name = td_audit_name(audit, item);
        if (!is_comparable(item) || item->dtype->kind != TD_FLOAT)
            continue;
        td_buffer_truncate(&key, 0);
        if (!td_hide_numbers(name, strlen(name), 1, &key)) { /* as in "fc1.weight" */
            td_buffer_truncate(&key, 0);
            for (; *name; name++)
                td_buffer_add(&key, name, !td_is_digit(*name));
        }
        td_buffer_add(&key, &item->shape_hash, sizeof item->shape_hash);
        struct td_entry *entry = td_map_at(&groups, key.data, key.length);
        if (!entry->pointer)
            entry->pointer = td_calloc(1, sizeof(siblings));
        TD_PUSH(*(siblings *)entry->pointer, item);
    }
    for (size_t i = 0; i < groups.capacity; i++)
        if (groups.slots[i]) {
            judge_siblings(audit, groups.slots[i]->pointer);
            free(((siblings *)groups.slots[i]->pointer)->items);
        }
    td_map_free(&groups, free);
    td_buffer_free(&key);
}

static int compare_findings(const void *a, const void *b)
{
    const struct td_finding *x = a, *y = b;
    return x->kind != y->kind           ? TD_ORDER(x->kind, y->kind)
           : x->severity != y->severity ? TD_ORDER(y->severity, x->severity)
           : x->item != y->item         ? TD_ORDER(x->item, y->item)
                                        : TD_ORDER(x->channels, y->channels);
}

bool td_audit_judge(struct td_audit *audit, struct td_error *err)
{
    for (size_t i = 0; i < audit->items.count; i++)
        judge_alone(audit, &audit->items.items[i]);
    find_odd_scales(audit);
    if (!find_duplicates(audit, err))
        return false;
    TD_SORT_LIST(audit->findings, compare_findings);
    return true;
}
