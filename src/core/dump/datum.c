/* What is asked of one datum, and answered by the dump's reader. */
#include "core/dump/dump_private.h"

#include <sys/stat.h>

void td_datum_path(struct td_dump *dump, td_id id, struct td_buffer *out)
{
    td_buffer_truncate(out, 0);
    dump->reader->path(dump->reader_state, td_datum(dump, id), out);
}

uint64_t td_datum_bytes(struct td_dump *dump, td_id id)
{
    struct td_datum *datum = td_datum(dump, id);
    if (datum->bytes != TD_SIZE_OF_FILE)
        return datum->bytes;
    struct stat status;
    struct td_buffer path = { 0 };
    td_datum_path(dump, id, &path);
    uint64_t bytes = stat(path.data, &status) == 0 ? status.st_size : 0;
    td_buffer_free(&path);
    if (!dump->follow) /* else the file may yet grow */
        datum->bytes = bytes;
    return bytes;
}

void td_record_describe(struct td_record *record, const struct td_dtype *dtype, const struct td_shape *shape)
{
    record->stats.dtype = dtype;
    if (!shape || !td_shape_count(shape, &record->stats.size))
        return;
    record->shape.rank = record->stats.rank = shape->rank;
    memmove(record->shape.dims, shape->dims, shape->rank * sizeof *shape->dims);
    record->stats.dims = record->shape.dims;
    record->stats.known |= TD_KNOW_SHAPE | TD_KNOW_SIZE;
}

static char *damage_topic(td_id id)
{
    return td_sprintf("datum %u", id);
}

void td_datum_failed(struct td_dump *dump, td_id id, const struct td_error *err)
{
    if (td_error_is_stop(err) || td_datum_is_replaced(dump, id))
        return;
    struct td_buffer text = { 0 };
    td_datum_path(dump, id, &text);
    bool awaited = td_dump_awaits(dump, text.data, err);
    td_datum(dump, id)->health = awaited ? TD_UNWRITTEN : TD_DAMAGED;
    char *topic = damage_topic(id);
    if (!awaited)
        td_dump_damage(dump, topic, "%s", err->message);
    free(topic);
    td_buffer_free(&text);
}

void td_datum_retract_damage(struct td_dump *dump, td_id id)
{
    char *topic = damage_topic(id);
    td_dump_retract(dump, topic);
    free(topic);
}

bool td_datum_is_replaced(struct td_dump *dump, td_id id)
{
    if (!dump->reloads)
        return false;
    uint32_t index = td_datum_timeline_index(dump, id);
    pthread_mutex_lock(&dump->lock);
    bool replaced = index < dump->slots.count && id < dump->slots.items[index].first_current;
    pthread_mutex_unlock(&dump->lock);
    return replaced;
}

td_id td_datum_tied_to(struct td_dump *dump, td_id id)
{
    return TD_OPTIONAL(dump, tied_to) ? dump->reader->tied_to(dump->reader_state, id) : TD_NO_ID;
}

const char *td_datum_stored_as(struct td_dump *dump, td_id id)
{
    return TD_OPTIONAL(dump, stored_as) ? dump->reader->stored_as(dump->reader_state, td_datum(dump, id)) : NULL;
}

void td_dump_set_live(struct td_dump *dump, td_live_finder *find, void *context)
{
    dump->find_live = find;
    dump->live_context = context;
}

bool td_dump_is_live(const struct td_dump *dump)
{
    return dump->find_live;
}

/* Fails only if the work is stopped. */
static bool load_live(struct td_dump *dump, td_id id, struct td_record *record, struct td_error *err)
{
    if (!dump->find_live || (record->tensor && record->tensor->count == record->stats.size))
        return true;
    struct td_tensor *live = dump->find_live(dump->live_context, dump, id, record, err);
    if (!live && !td_error_is_stop(err)) {
        record->absent = td_dump_intern(dump, err->message);
        return true;
    }
    td_tensor_unref(record->tensor);
    record->tensor = live;
    record->note = NULL;
    return live;
}

bool td_datum_load(struct td_dump *dump, td_id id, struct td_record *record, struct td_error *err)
{
    *record = (struct td_record){ 0 };
    if (!dump->reader->load(dump->reader_state, td_datum(dump, id), record, err)) {
        td_tensor_unref(record->tensor);
        record->tensor = NULL;
        td_datum_failed(dump, id, err);
        return false;
    }
    if (!load_live(dump, id, record, err))
        return false;
    if (record->tensor)
        td_record_describe(record, record->tensor->dtype, &record->tensor->shape);
    return true;
}

struct td_tensor *td_datum_tensor(struct td_dump *dump, td_id id, struct td_error *err)
{
    struct td_record record;
    if (td_datum_load(dump, id, &record, err) && !record.tensor)
        td_error_set(err, TD_FAILED, "%s has no values: %s", td_datum(dump, id)->series->name, record.absent);
    return record.tensor;
}

bool td_datum_inputs(struct td_dump *dump, td_id id, td_inputs *inputs)
{
    inputs->count = 0;
    return TD_OPTIONAL(dump, inputs) && dump->reader->inputs(dump->reader_state, td_datum(dump, id), inputs);
}

const char *td_phase_name(enum td_phase phase)
{
    static const char *const names[TD_PHASES] = { NULL, "setup", "forward", "backward", "optimizer" };
    return names[phase];
}

const char *td_role_name(enum td_role role)
{
    static const char *const names[] = { "unknown", "op",     "parameter", "gradient", "buffer", "state",
                                         "loss",    "output", "argument",  "result",   "tap" };
    return names[role];
}
