/* Reading each tensor of an audit once, on all threads. */
#include "core/analysis/audit/audit_private.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/tensor/find.h"

/* Where the format gives no role, the usual names of training state tell it from the model. */
static bool is_weight(const struct td_series *series)
{
    static const char state_names[] =
        "optimizer optimizers optim opt_state optimizer_state optimizer_states optimizer_state_dict optimizer_weights "
        "OPTIMIZER_SLOT exp_avg exp_avg_sq momentum_buffer rng_state";
    if (series->role != TD_ROLE_UNKNOWN)
        return series->role == TD_ROLE_PARAMETER || series->role == TD_ROLE_BUFFER;
    char *path = td_strdup(series->node), *rest = path;
    bool is_state = td_starts(path, "state.") && td_is_digit(path[strlen("state.")]);
    while (rest && !is_state)
        is_state = td_word_in(strsep(&rest, "./"), state_names);
    free(path);
    return !is_state;
}

static void describe(struct td_audit *audit, struct td_audit_item *item, const struct td_dtype *dtype,
                     const struct td_shape *shape, uint64_t size)
{
    bool is_plain = dtype && dtype->size && !dtype->bits && !td_datum_stored_as(audit->dump, item->id);
    item->dtype = dtype;
    item->size = size;
    item->rank = shape->rank;
    item->bytes = is_plain ? size * dtype->size : td_datum_bytes(audit->dump, item->id);
    item->shape_hash = td_hash(shape->dims, shape->rank * sizeof *shape->dims, (uintptr_t)dtype);
    for (size_t axis = 0; axis < shape->rank; axis++)
        item->long_axes += shape->dims[axis] > 1;
}

static bool read_values(const struct td_audit *audit, struct td_audit_item *item, const struct td_tensor *tensor,
                        struct td_error *err)
{
    const struct td_value_profile *values = &item->values;
    if (!td_profile_values(tensor, item->is_weight ? audit->cast : NULL, &item->values, err))
        return false;
    item->is_bad = values->nan || values->neg_inf || values->pos_inf;
    struct td_find_query query = { values->nan ? TD_FIND_NAN : TD_FIND_INF, .end = tensor->count };
    uint64_t flat = TD_NOWHERE;
    if (item->is_bad && !td_tensor_find(tensor, query, &flat, err))
        return false;
    if (flat != TD_NOWHERE) {
        item->first_bad = td_calloc(tensor->shape.rank, sizeof *item->first_bad);
        td_shape_unravel(&tensor->shape, flat, item->first_bad);
    }
    return true;
}

/* Measuring also notes in the dump what is wrong with a record that cannot be read. */
static void take_summary(struct td_audit *audit, struct td_audit_item *item, struct td_error *err)
{
    struct td_stats stats;
    td_datum_stats(audit->dump, item->id, TD_DEPTH_HEALTH, &stats, err);
    item->values = (struct td_value_profile){ stats.nan, stats.neg_inf, stats.pos_inf };
    item->is_bad = stats.bad;
}

static bool read_item(void *context, size_t index, struct td_error *err)
{
    struct td_audit *audit = context;
    struct td_audit_item *item = &audit->items.items[index];
    struct td_record record;
    if (item->tied_to != TD_NO_ID)
        return true;
    if (td_datum_load(audit->dump, item->id, &record, err)) {
        const struct td_tensor *tensor = record.tensor;
        if (tensor)
            describe(audit, item, tensor->dtype, &tensor->shape, tensor->count);
        else
            describe(audit, item, record.stats.dtype, &record.shape, record.stats.size);
        item->was_read =
            tensor && (!tensor->count || !td_is_numeric(tensor->dtype) || read_values(audit, item, tensor, err));
        item->has_values = tensor;
        td_tensor_unref(record.tensor);
    }
    if (!item->was_read)
        take_summary(audit, item, err);
    return td_job_poll(err);
}

static void count_exceptions(struct td_audit *audit, const struct td_audit_item *item)
{
    enum td_health health = td_datum(audit->dump, item->id)->health;
    bool is_stored = item->has_values || health == TD_UNREAD || health == TD_DAMAGED || health == TD_UNWRITTEN;
    if (item->tied_to != TD_NO_ID)
        audit->tied++;
    else if (!item->was_read)
        ++*(is_stored ? &audit->unread : &audit->without_values);
    audit->too_many_channels += item->values.has_too_many_channels;
}

bool td_audit(struct td_dump *dump, const td_id *ids, size_t count, const struct td_dtype *cast, struct td_audit *audit,
              struct td_error *err)
{
    *audit = (struct td_audit){ dump, cast, { td_calloc(count, sizeof(struct td_audit_item)), count, count } };
    for (size_t i = 0; i < count; i++) {
        audit->items.items[i] = (struct td_audit_item){ ids[i], td_datum_tied_to(dump, ids[i]) };
        audit->items.items[i].is_weight = is_weight(td_datum(dump, ids[i])->series);
    }
    td_job_label("auditing");
    if (!td_parallel(count, read_item, audit, err))
        return false;
    for (size_t i = 0; i < count; i++)
        count_exceptions(audit, &audit->items.items[i]);
    td_audit_add_up(audit);
    return td_audit_judge(audit, err);
}

void td_audit_free(struct td_audit *audit)
{
    struct td_audit_totals *all[] = { &audit->modules, &audit->layers, &audit->dtypes };
    for (size_t i = 0; i < TD_COUNT(all); i++) {
        free(all[i]->list.items);
        td_map_free(&all[i]->by_name, NULL);
    }
    for (size_t i = 0; i < audit->items.count; i++)
        free(audit->items.items[i].first_bad);
    free(audit->items.items);
    free(audit->findings.items);
}
