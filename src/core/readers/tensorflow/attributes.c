/* Printing attribute values by walking protobuf-c's descriptors. */
#include "core/readers/tensorflow/attributes.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/readers/tensorflow/graph_def.h"

#include <inttypes.h>

static void print_message(const struct td_attributes *style, struct td_buffer *out, const ProtobufCMessage *message,
                          int depth);

/* tfdbg joins the lines of the text form with spaces, and keeps their indentation. */
static void begin_line(struct td_buffer *out, int depth)
{
    td_buffer_fill(out, ' ', (out->length > 0) + 2 * depth);
}

static void print_bytes(struct td_buffer *out, const uint8_t *bytes, size_t length)
{
    td_buffer_putc(out, '"');
    for (size_t i = 0; i < length && out->length < TD_LONGEST_ATTRIBUTE; i++) {
        const char *special = bytes[i] ? strchr("\"'\\\n\r\t", bytes[i]) : NULL;
        if (special)
            td_buffer_printf(out, "\\%c",
                             *special == '\n'   ? 'n'
                             : *special == '\r' ? 'r'
                             : *special == '\t' ? 't'
                                                : *special);
        else
            td_buffer_printf(out, bytes[i] < ' ' || bytes[i] > '~' ? "\\%03o" : "%c", bytes[i]);
    }
    td_buffer_putc(out, '"');
}

static void print_dtype(struct td_buffer *out, int32_t code)
{
    const struct td_dtype *dtype = td_dtype_from_tensorflow(code);
    if (dtype || !code)
        td_buffer_printf(out, "%s%s", dtype ? dtype->tensorflow_name : "DT_INVALID", code > 100 ? "_REF" : "");
    else
        td_buffer_printf(out, "%" PRId32, code);
}

static void print_attribute_value(const struct td_attributes *style, struct td_buffer *out,
                                  const ProtobufCBinaryData *bytes, int depth)
{
    Td__AttrValue *value = depth < TD_MAX_NESTING ? td__attr_value__unpack(NULL, bytes->len, bytes->data) : NULL;
    if (value) {
        print_message(style, out, &value->base, depth);
        td__attr_value__free_unpacked(value, NULL);
        return;
    }
    begin_line(out, depth);
    td_buffer_puts(out, depth < TD_MAX_NESTING ? "(cannot be decoded)" : "(nested past the limit)");
}

/* The `i`th of the values at `values`, which for a field that is not repeated is just one. */
static void print_field(const struct td_attributes *style, struct td_buffer *out, const ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field, const void *values, size_t i, int depth)
{
    bool nested_value = message->descriptor == &td__attribute__descriptor && field->type == PROTOBUF_C_TYPE_BYTES;
    begin_line(out, depth);
    if (nested_value || field->type == PROTOBUF_C_TYPE_MESSAGE) {
        td_buffer_printf(out, "%s {", field->name);
        if (nested_value)
            print_attribute_value(style, out, values, depth + 1);
        else
            print_message(style, out, ((ProtobufCMessage *const *)values)[i], depth + 1);
        begin_line(out, depth);
        td_buffer_putc(out, '}');
        return;
    }
    td_buffer_printf(out, "%s: ", field->name);
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        print_bytes(out, ((const ProtobufCBinaryData *)values)[i].data, ((const ProtobufCBinaryData *)values)[i].len);
        break;
    case PROTOBUF_C_TYPE_STRING:
        print_bytes(out, ((uint8_t *const *)values)[i], strlen(((char *const *)values)[i]));
        break;
    case PROTOBUF_C_TYPE_BOOL:
        td_buffer_puts(out, ((const protobuf_c_boolean *)values)[i] ? "true" : "false");
        break;
    default:
        if (td_word_in(field->name, "type dtype")) {
            print_dtype(out, ((const int32_t *)values)[i]);
            break;
        }
        static const enum td_type types[] = {
            [PROTOBUF_C_TYPE_INT32] = TD_INT32,   [PROTOBUF_C_TYPE_INT64] = TD_INT64,
            [PROTOBUF_C_TYPE_UINT32] = TD_UINT32, [PROTOBUF_C_TYPE_UINT64] = TD_UINT64,
            [PROTOBUF_C_TYPE_FLOAT] = TD_FLOAT32, [PROTOBUF_C_TYPE_DOUBLE] = TD_FLOAT64,
        };
        const struct td_dtype *dtype = TD_DTYPE(types[field->type]);
        style->write_number(out, dtype, (const char *)values + i * dtype->size);
    }
}

static void print_message(const struct td_attributes *style, struct td_buffer *out, const ProtobufCMessage *message,
                          int depth)
{
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        const void *values = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        size_t count;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)quantifier;
            values = *(void *const *)values;
        } else {
            count = field->quantifier_offset ? *(const protobuf_c_boolean *)quantifier != 0
                                             : *(void *const *)values != NULL;
        }
        for (size_t i = 0; i < count && out->length < TD_LONGEST_ATTRIBUTE; i++)
            print_field(style, out, message, field, values, i, depth);
    }
}

void td_add_attributes(const Td__NodeDef *definition, struct td_attributes *out)
{
    for (size_t i = 0; i < definition->n_attr; i++) {
        const Td__Attribute *attribute = definition->attr[i];
        struct td_buffer value = { 0 };
        if (attribute->has_omitted_size)
            td_buffer_printf(&value, "(%" PRIu64 " bytes, not shown)", attribute->omitted_size);
        else
            print_attribute_value(out, &value, &attribute->value, 0);
        if (value.length >= TD_LONGEST_ATTRIBUTE)
            td_buffer_printf(&value, " (cut; %zu bytes in all)", attribute->value.len);
        TD_PUSH(out->list, (struct td_attribute){ td_strdup(td_or(attribute->key, "")), td_buffer_take(&value) });
    }
}

bool td_node_def_attributes(void *reader, const struct td_node *node, struct td_attributes *out, struct td_error *err)
{
    Td__NodeDef *definition = td_node_definition(node, err);
    if (!definition)
        return false;
    td_add_attributes(definition, out);
    td__node_def__free_unpacked(definition, NULL);
    return true;
}
