#include "format/json.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/tensor/chunks.h"
#include "format/numbers.h"

#include <math.h>

static struct td_buffer *begin_value(struct td_json *json, const char *key)
{
    struct td_buffer *out = &json->output->pending;
    if (json->needs_comma)
        td_buffer_putc(out, ',');
    if (key) {
        td_buffer_putc(out, '"');
        td_buffer_puts(out, key);
        td_buffer_puts(out, "\":");
    }
    json->needs_comma = true;
    return out;
}

void td_json_open(struct td_json *json, const char *key, char bracket)
{
    td_buffer_putc(begin_value(json, key), bracket);
    json->needs_comma = false;
}

void td_json_close(struct td_json *json, char bracket)
{
    td_buffer_putc(&json->output->pending, bracket);
    json->needs_comma = true;
}

void td_json_null(struct td_json *json, const char *key)
{
    td_buffer_puts(begin_value(json, key), "null");
}

void td_json_bool(struct td_json *json, const char *key, bool value)
{
    td_buffer_puts(begin_value(json, key), value ? "true" : "false");
}

void td_json_uint(struct td_json *json, const char *key, uint64_t value)
{
    char digits[20];
    td_buffer_add(begin_value(json, key), digits, td_write_unsigned(value, digits));
}

void td_json_uint_if(struct td_json *json, const char *key, bool known, uint64_t value)
{
    if (known)
        td_json_uint(json, key, value);
    else
        td_json_null(json, key);
}

void td_json_real(struct td_json *json, const char *key, double value)
{
    if (isfinite(value))
        td_buffer_puts(begin_value(json, key), td_double(value).text);
    else
        td_json_string(json, key, td_double(value).text);
}

void td_json_real_if(struct td_json *json, const char *key, bool known, double value)
{
    if (known)
        td_json_real(json, key, value);
    else
        td_json_null(json, key);
}

static void add_string(struct td_json *json, const char *key, const char *text, size_t length)
{
    struct td_buffer *out = begin_value(json, key);
    size_t plain = 0;
    td_buffer_putc(out, '"');
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t size = td_utf8_decode(text + at, length - at, &code);
        if (size && code != '"' && code != '\\' && td_is_printable(code)) {
            at += size;
            continue;
        }
        td_buffer_add(out, text + plain, at - plain);
        td_buffer_printf(out, code == '"' || code == '\\' ? "\\%c" : "\\u%04x", size ? code : 0xfffd);
        plain = at += TD_MAX(size, 1);
    }
    td_buffer_add(out, text + plain, length - plain);
    td_buffer_putc(out, '"');
}

void td_json_string(struct td_json *json, const char *key, const char *text)
{
    if (text)
        add_string(json, key, text, strlen(text));
    else
        td_json_null(json, key);
}

void td_json_uints(struct td_json *json, const char *key, const uint64_t *values, size_t count)
{
    td_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        td_json_uint(json, NULL, values[i]);
    td_json_close(json, ']');
}

void td_json_value(struct td_json *json, const char *key, const struct td_dtype *dtype, struct td_value value)
{
    if (dtype->kind == TD_COMPLEX) {
        td_json_open(json, key, '[');
        td_json_real(json, NULL, value.real);
        td_json_real(json, NULL, value.imaginary);
        td_json_close(json, ']');
    } else if (dtype->kind == TD_FLOAT) {
        td_json_real(json, key, value.real);
    } else if (dtype->kind == TD_BOOL) {
        td_json_bool(json, key, value.integer);
    } else {
        td_buffer_puts(begin_value(json, key), td_number(dtype, value).text);
    }
}

void td_json_index(struct td_json *json, const char *key, const struct td_shape *shape, uint64_t flat)
{
    uint64_t index[TD_MAX_RANK];
    if (flat == TD_NOWHERE) {
        td_json_null(json, key);
        return;
    }
    td_shape_unravel(shape, flat, index);
    td_json_uints(json, key, index, shape->rank);
}

bool td_json_element(struct td_json *json, const char *key, const struct td_tensor *tensor, uint64_t flat,
                     struct td_error *err)
{
    struct td_value value;
    struct td_buffer string = { 0 };
    bool numeric = td_is_numeric(tensor->dtype);
    bool ok =
        numeric ? td_tensor_value(tensor, flat, &value, err) : td_tensor_string(tensor, flat, SIZE_MAX, &string, err);
    if (ok && numeric)
        td_json_value(json, key, tensor->dtype, value);
    else if (ok)
        add_string(json, key, td_buffer_text(&string), string.length);
    td_buffer_free(&string);
    return ok;
}

struct streaming {
    struct td_json *json;
    const struct td_tensor *tensor;
};

static bool add_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct streaming *stream = chunk->context;
    const struct td_dtype *dtype = stream->tensor->dtype;
    for (size_t i = 0; i < chunk->count; i++) {
        if (chunk->elements)
            td_json_value(stream->json, NULL, dtype, td_decode(dtype, (const char *)chunk->elements + i * dtype->size));
        else if (!td_json_element(stream->json, NULL, stream->tensor, chunk->first + i, err))
            return false;
        if (!td_output_drain(stream->json->output, err))
            return false;
    }
    return true;
}

bool td_json_values(struct td_json *json, const char *key, const struct td_tensor *tensor, struct td_error *err)
{
    if (!tensor) {
        td_json_null(json, key);
        return true;
    }
    struct streaming stream = { json, tensor };
    td_json_open(json, key, '[');
    bool ok = td_for_each_chunk(
        &(struct td_chunk_pass){ .tensor = tensor, .in_order = true, .visit = add_chunk, .context = &stream }, err);
    td_json_close(json, ']');
    return ok;
}

void td_json_stats_keys(struct td_json *json, const struct td_stats *stats)
{
    td_json_string(json, "dtype", stats->dtype ? stats->dtype->name : NULL);
    if (td_stats_know(stats, TD_KNOW_SHAPE))
        td_json_uints(json, "shape", stats->dims, stats->rank);
    else
        td_json_null(json, "shape");
    td_json_uint_if(json, "size", td_stats_know(stats, TD_KNOW_SIZE), stats->size);
    td_json_uint_if(json, "nan", td_stats_know(stats, TD_KNOW_NAN), stats->nan);
    td_json_uint_if(json, "neg_inf", td_stats_know(stats, TD_KNOW_INF), stats->neg_inf);
    td_json_uint_if(json, "pos_inf", td_stats_know(stats, TD_KNOW_INF), stats->pos_inf);
    td_json_uint_if(json, "zero", td_stats_know(stats, TD_KNOW_SIGNS), stats->zero);
    bool range = td_stats_have_range(stats);
    td_json_real_if(json, "min", range, stats->min);
    td_json_real_if(json, "max", range, stats->max);
    td_json_real_if(json, "mean", range, stats->mean);
    td_json_real_if(json, "std", range, stats->std);
}

void td_json_datum_keys(struct td_json *json, const struct td_timeline *timeline, td_id id)
{
    struct td_dump *dump = timeline->dump;
    const struct td_datum *datum = td_datum(dump, id);
    const struct td_series *series = datum->series;
    struct td_buffer path = { 0 };
    td_json_string(json, "name", series->name);
    td_id tied = td_datum_tied_to(dump, id);
    td_json_string(json, "alias", series->alias);
    td_json_string(json, "tied_to", tied == TD_NO_ID ? NULL : td_datum(dump, tied)->series->name);
    td_json_string(json, "node", series->node);
    td_json_uint(json, "slot", series->slot);
    td_json_string(json, "op", td_timeline_op(timeline, series));
    td_json_string(json, "debug_op", series->debug_op);
    td_json_string(json, "device", series->device);
    td_json_string(json, "graph", series->place->is_device ? NULL : series->place->label);
    td_json_string(json, "writer", series->place->origin);
    td_json_string(json, "module", series->module);
    td_json_string(json, "phase", td_phase_name(series->phase));
    td_json_uint_if(json, "rank", td_dump_rank_count(dump), series->place->rank);
    td_json_uint(json, "run", datum->run);
    td_json_uint(json, "number", datum->number);
    td_json_real_if(json, "time_ms", td_dump_format(dump)->has_clock, td_timeline_milliseconds(timeline, id));
    td_json_uint(json, "bytes", td_datum_bytes(dump, id));
    td_json_string(json, "stored_as", td_datum_stored_as(dump, id));
    td_datum_path(dump, id, &path);
    td_json_string(json, "file", path.data);
    td_buffer_free(&path);
    td_json_source(json, dump, td_timeline_stack(timeline, id));
}

void td_json_source(struct td_json *json, struct td_dump *dump, uint32_t stack)
{
    struct td_frame frame;
    if (!td_dump_source_frame(dump, stack, &frame)) {
        td_json_null(json, "source");
        return;
    }
    td_json_open(json, "source", '{');
    td_json_string(json, "file", frame.file);
    td_json_uint(json, "line", frame.line);
    td_json_close(json, '}');
}

bool td_json_datum(struct td_json *json, const char *key, struct td_dump *dump, td_id id, bool with_stats,
                   struct td_error *err)
{
    struct td_stats stats;
    if (id == TD_NO_ID) {
        td_json_null(json, key);
        return true;
    }
    if (with_stats && !td_datum_stats(dump, id, TD_DEPTH_FULL, &stats, err) && td_error_is_stop(err))
        return false;
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    td_json_open(json, key, '{');
    td_json_datum_keys(json, timeline, id);
    if (with_stats)
        td_json_stats_keys(json, &stats);
    td_json_close(json, '}');
    td_timeline_unref(timeline);
    return td_output_drain(json->output, err);
}

bool td_json_datums(struct td_json *json, const char *key, struct td_dump *dump, const td_id *ids, size_t count,
                    bool with_stats, struct td_error *err)
{
    bool ok = with_stats ? td_measure_datums(dump, ids, count, TD_DEPTH_FULL, err)
                         : td_measure_datum_sizes(dump, ids, count, err);
    td_json_open(json, key, '[');
    for (size_t i = 0; ok && i < count; i++)
        ok = td_json_datum(json, NULL, dump, ids[i], with_stats, err);
    td_json_close(json, ']');
    return ok;
}

void td_json_pair(struct td_json *json, const char *key, const char *value)
{
    td_json_open(json, NULL, '{');
    td_json_string(json, "key", key);
    td_json_string(json, "value", value);
    td_json_close(json, '}');
}

void td_json_edge_keys(struct td_json *json, const struct td_edge *edge, bool control)
{
    td_json_string(json, "node", edge->node->name);
    td_json_string(json, "op", edge->node->op);
    td_json_uint_if(json, "slot", !control, edge->slot);
    td_json_bool(json, "control", control);
}
