/* Finding the parts of a Tensor message, and choosing the source that reads its values. */
#include "core/readers/tensorflow/tensor_proto.h"

#include "core/readers/protobuf/repeated_values.h"

#include <inttypes.h>

enum { DTYPE = 1, SHAPE = 2, CONTENT = 4, FIRST_VALUES = 5, LAST_VALUES = 18, DOUBLE_VALUES = 6, FLOAT8_VALUES = 18 };
enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1 };

static void parse_shape(struct td_wire wire, struct td_tensor_proto *proto)
{
    for (struct td_field field, inner; td_wire_next(&wire, &field);) {
        if (field.number == SHAPE_UNKNOWN_RANK && field.value)
            proto->shape_known = false;
        if (field.number != SHAPE_DIM || field.type != TD_DELIMITED)
            continue;
        uint64_t size = 0;
        while (td_wire_next(&field.body, &inner))
            size = inner.number == DIM_SIZE ? inner.value : size;
        proto->shape_known &= size <= INT64_MAX;
        if (proto->shape.rank < TD_MAX_RANK)
            proto->shape.dims[proto->shape.rank++] = size;
        else
            td_window_fail(wire.window, "a tensor's rank is past the limit of %d", TD_MAX_RANK);
    }
}

bool td_tensor_proto_parse(struct td_wire message, struct td_tensor_proto *proto)
{
    proto->dtype_code = 0;
    proto->shape.rank = 0;
    proto->shape_known = true;
    proto->content = proto->values = (struct td_wire){ message.window, 0, 0 };
    for (struct td_field field; td_wire_next(&message, &field);) {
        if (field.number == DTYPE) {
            proto->dtype_code = (int64_t)field.value;
        } else if (field.number == SHAPE && field.type == TD_DELIMITED) {
            parse_shape(field.body, proto);
        } else if (field.number == CONTENT && field.type == TD_DELIMITED) {
            proto->content = field.body;
        } else if (field.number >= FIRST_VALUES && field.number <= LAST_VALUES) {
            proto->values.at = proto->values.end ? proto->values.at : field.start;
            proto->values.end = field.body.end;
        }
    }
    proto->dtype = td_dtype_from_tensorflow(proto->dtype_code);
    return !message.window->failed;
}

static struct td_source *raw_source(const struct td_tensor_proto *proto, struct td_wire raw, uint64_t count)
{
    if (raw.end - raw.at == count * proto->dtype->size)
        return td_source_packed(raw.window->bytes, proto->dtype, (struct td_packing){ .offset = raw.at });
    td_window_fail(raw.window, "corrupt: %" PRIu64 " bytes for %" PRIu64 " values of %s", raw.end - raw.at, count,
                   proto->dtype->name);
    return NULL;
}

static struct td_source *value_source(const struct td_tensor_proto *proto, uint64_t count)
{
    const struct td_dtype *dtype = proto->dtype;
    struct td_wire values = proto->values;
    struct td_field packed;
    if (dtype->kind == TD_STRING)
        return values.end ? td_source_repeated_values(values, TD_STRING_FIELDS, dtype, count)
                          : td_source_repeated_values(proto->content, TD_LENGTHS_THEN_STRINGS, dtype, count);
    if (proto->content.end > proto->content.at || !values.end)
        return raw_source(proto, proto->content, count);
    if (!td_wire_next(&values, &packed) || values.at != values.end) {
        td_window_fail(values.window, "a tensor's values are split over several fields");
        return NULL;
    }
    bool fixed_width = packed.number == FLOAT8_VALUES || (td_is_inexact(dtype) && dtype->size >= sizeof(float));
    return fixed_width ? raw_source(proto, packed.body, count)
                       : td_source_repeated_values(packed.body, TD_VARINTS, dtype, count);
}

bool td_tensor_proto_load(const struct td_tensor_proto *proto, struct td_record *record)
{
    uint64_t count = 0;
    if (proto->shape_known && !td_shape_count(&proto->shape, &count))
        return td_window_fail(proto->content.window, "corrupt: the size of a tensor's shape overflows");
    bool stored = proto->content.end > proto->content.at || proto->values.end;
    if (!proto->dtype && proto->dtype_code) {
        record->absent = "its dtype is one that tensordbg does not know";
        record->refused = true;
    } else if (proto->dtype && proto->dtype->kind == TD_OPAQUE) {
        record->absent = proto->dtype == td_dtype_find(TD_BY_NAME, "resource")
                             ? "a resource tensor is only a handle; see the ops that read it"
                             : "a variant tensor wraps an object that only TensorFlow can decode";
    } else if (!proto->dtype || !proto->shape_known || (count && !stored)) {
        record->absent = "it was uninitialized when it was dumped";
        record->stats.known = TD_KNOW_COUNTS; /* it holds nothing, so nothing bad */
    } else {
        struct td_source *source = value_source(proto, count);
        record->tensor = source ? td_tensor_new(proto->dtype, &proto->shape, source) : NULL;
        return source;
    }
    td_record_describe(record, proto->dtype, proto->shape_known ? &proto->shape : NULL);
    return true;
}

size_t td_tensor_proto_doubles(const struct td_tensor_proto *proto, double *out, size_t most)
{
    struct td_wire raw = proto->content;
    if (proto->dtype != TD_DTYPE(TD_FLOAT64) ||
        (raw.at == raw.end && !td_wire_find(proto->values, DOUBLE_VALUES, &raw)))
        return 0;
    size_t count = TD_MIN(most, (raw.end - raw.at) / sizeof *out);
    return td_window_read(raw.window, raw.at, out, count * sizeof *out) ? count : 0;
}
