/* The descriptors of graph.proto give each field's number and type. Fields that they lack are parsed and dropped. */
#include "core/readers/tensorflow/text_graph.h"

#include "core/base/bisect.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/readers/protobuf/text_tokens.h"
#include "core/readers/tensorflow/attributes.h"
#include "core/readers/tensorflow/graph_def.h"

#include <errno.h>

enum { GRAPH_NODE = 1, ATTRIBUTE_OMITTED_SIZE = 15, REFERENCE_DTYPES = 100 };
enum { BRIEF_ATTRIBUTE = 256 }; /* bytes; enough for the name of a channel, which is all that edges need */

struct transcoder {
    struct td_text_cursor text;
    size_t attribute_limit;
    size_t limit; /* on the message being written */
    bool too_long;
    int depth;
};

static void put_varint(struct td_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        td_buffer_putc(out, (char)(value | 0x80));
    td_buffer_putc(out, (char)value);
}

static void put_delimited(struct td_buffer *out, uint32_t number, const struct td_buffer *body)
{
    put_varint(out, number << 3 | TD_DELIMITED);
    put_varint(out, body->length);
    td_buffer_add(out, body->data, body->length);
}

/* -1 for a dtype that is not known. */
static int64_t dtype_code(char *name)
{
    bool is_reference = td_ends(name, "_REF");
    name[strlen(name) - (is_reference ? strlen("_REF") : 0)] = '\0';
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++)
        if (td_equal(dtype->tensorflow_name, name))
            return dtype->tensorflow + (is_reference ? REFERENCE_DTYPES : 0);
    return td_equal(name, "DT_INVALID") ? 0 : -1;
}

static bool put_real(char *word, const ProtobufCFieldDescriptor *field, struct td_buffer *out)
{
    char *end;
    double wide = strtod(word, &end);
    float narrow = strtof(word, NULL);
    bool is_wide = field->type == PROTOBUF_C_TYPE_DOUBLE;
    put_varint(out, field->id << 3 | (is_wide ? TD_FIXED64 : TD_FIXED32));
    td_buffer_add(out, is_wide ? (void *)&wide : &narrow, is_wide ? sizeof wide : sizeof narrow);
    return end > word && (!*end || td_word_in(end, "f F"));
}

static bool put_integer(char *word, const ProtobufCFieldDescriptor *field, struct td_buffer *out)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(word, &end, 0); /* a negative one wraps, as on the wire */
    bool ok = end > word && !*end && !errno;
    if (td_starts(word, "DT_") || td_word_in(word, "true True t false False f")) {
        value = td_starts(word, "DT_") ? (uint64_t)dtype_code(word) : td_word_in(word, "true True t");
        ok = true;
    }
    put_varint(out, field->id << 3 | TD_VARINT);
    put_varint(out, value);
    return ok;
}

static void take_message(struct transcoder *self, const ProtobufCMessageDescriptor *type, struct td_buffer *out);

/* An attribute's value that is too long to hold gives way to its size, as in the binary form. */
static void take_attribute_value(struct transcoder *self, uint32_t number, struct td_buffer *out)
{
    struct td_buffer body = { 0 };
    struct transcoder inner = { self->text, self->attribute_limit, self->attribute_limit, .depth = self->depth };
    take_message(&inner, &td__attr_value__descriptor, &body);
    if (inner.too_long) {
        put_varint(out, ATTRIBUTE_OMITTED_SIZE << 3 | TD_VARINT);
        put_varint(out, inner.text.at - self->text.at);
    } else {
        put_delimited(out, number, &body);
    }
    self->text = inner.text;
    td_buffer_free(&body);
}

static void take_number(struct transcoder *self, const ProtobufCFieldDescriptor *field, struct td_buffer *out)
{
    char word[TD_LONGEST_TOKEN + 1];
    td_text_word(&self->text, word);
    bool is_real = field && (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE);
    if (!*word || (field && !(is_real ? put_real : put_integer)(word, field, out)))
        td_text_expected(&self->text, field ? "a number" : "a value");
}

/* `field` is NULL for one that is dropped. */
static void take_value(struct transcoder *self, const ProtobufCMessageDescriptor *owner,
                       const ProtobufCFieldDescriptor *field, struct td_buffer *out)
{
    struct td_buffer body = { 0 };
    char next = td_text_peek(&self->text);
    bool is_message = next == '{' || next == '<', is_string = next == '"' || next == '\'';
    bool is_delimited = field && field->type >= PROTOBUF_C_TYPE_STRING;
    if (field && is_delimited != (is_message || is_string))
        td_text_expected(&self->text, is_delimited ? "a string or a message" : "a number");
    else if (field && is_message && owner == &td__attribute__descriptor)
        take_attribute_value(self, field->id, out);
    else if (is_message)
        take_message(self, field && field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL, &body);
    else if (is_string)
        td_text_string(&self->text, self->limit, &body);
    else
        take_number(self, field, out);
    if (is_delimited && !(is_message && owner == &td__attribute__descriptor))
        put_delimited(out, field->id, &body);
    if (out->length > self->limit) {
        self->too_long = true;
        td_buffer_truncate(out, 0);
    }
    td_buffer_free(&body);
}

/* Reads a field's name, and any colon. True if a list of values follows. */
static bool begin_field(struct td_text_cursor *text, char *name)
{
    bool is_extension = td_text_take(text, '[');
    do
        td_text_word(text, name);
    while (is_extension && td_text_take(text, '/'));
    if (!*name || (is_extension && !td_text_take(text, ']')))
        td_text_expected(text, "the name of a field");
    td_text_take(text, ':');
    return td_text_take(text, '[');
}

/* Whether the field has a further value, after `count` of them. */
static bool next_value(struct td_text_cursor *text, bool is_list, size_t count)
{
    bool more = !count;
    if (is_list)
        more =
            !td_text_take(text, ']') && (!count || td_text_take(text, ',') || td_text_expected(text, "\",\" or \"]\""));
    if (!more && !td_text_take(text, ';'))
        td_text_take(text, ',');
    return more && !text->window->failed;
}

static void take_message(struct transcoder *self, const ProtobufCMessageDescriptor *type, struct td_buffer *out)
{
    struct td_text_cursor *text = &self->text;
    char closer = td_text_take(text, '{') ? '}' : '>', name[TD_LONGEST_TOKEN + 1];
    if (closer == '>' && !td_text_take(text, '<'))
        td_text_expected(text, "\"{\"");
    if (++self->depth > TD_MAX_NESTING)
        td_window_fail(text->window, "its messages are nested past the limit of %d", TD_MAX_NESTING);
    while (!text->window->failed && !td_text_take(text, closer)) {
        bool is_list = begin_field(text, name);
        const ProtobufCFieldDescriptor *field =
            type ? protobuf_c_message_descriptor_get_field_by_name(type, name) : NULL;
        for (size_t count = 0; next_value(text, is_list, count); count++)
            take_value(self, type, field, out);
    }
    self->depth--;
}

/* Replaces `out` by the binary form of the node at the cursor. */
static bool take_node(struct td_text_cursor *text, size_t attribute_limit, struct td_buffer *out)
{
    struct transcoder node = { *text, attribute_limit, TD_MAX_NODE_BYTES };
    td_buffer_truncate(out, 0);
    take_message(&node, &td__node_def__descriptor, out);
    if (node.too_long)
        td_window_fail(text->window, "a node is past the limit of %d MiB", TD_MAX_NODE_BYTES >> 20);
    *text = node.text;
    return !text->window->failed;
}

bool td_is_text_graph(struct td_bytes *file)
{
    char name[TD_LONGEST_TOKEN + 1];
    struct td_error ignored;
    struct td_window window = { .bytes = file, .err = &ignored };
    struct td_text_cursor text = { &window };
    begin_field(&text, name);
    bool found = td_word_in(name, "node library versions") && (td_text_take(&text, '{') || td_text_take(&text, '<'));
    td_window_close(&window);
    return found;
}

/* Where each node starts in the text, and in the binary form. */
struct twin {
    uint64_t text_at, binary_at;
};
typedef TD_LIST(struct twin) twins;

static void transcode_graph(struct td_text_cursor *text, struct td_buffer *binary, twins *starts)
{
    struct td_buffer node = { 0 };
    for (char name[TD_LONGEST_TOKEN + 1]; text->at < text->window->bytes->size && !text->window->failed;
         td_text_peek(text)) {
        bool is_list = begin_field(text, name);
        for (size_t count = 0; next_value(text, is_list, count); count++) {
            struct twin start = { text->at, binary->length };
            if (!td_equal(name, "node")) {
                struct transcoder dropped = { *text };
                take_value(&dropped, NULL, NULL, &node);
                *text = dropped.text;
            } else if (take_node(text, BRIEF_ATTRIBUTE, &node)) {
                TD_PUSH(*starts, start);
                put_delimited(binary, GRAPH_NODE, &node);
            }
            if (binary->length + starts->count * sizeof start > TD_MAX_HEADER)
                td_window_fail(text->window, "its nodes are past the limit of %d MiB", TD_MAX_HEADER >> 20);
        }
    }
    td_buffer_free(&node);
}

void td_text_graph_read(struct td_window *window, struct td_graph *graph)
{
    struct td_buffer binary = { 0 };
    twins starts = { 0 };
    transcode_graph(&(struct td_text_cursor){ window }, &binary, &starts);
    struct td_error err;
    size_t size = binary.length;
    struct td_window nodes = { td_bytes_adopt(window->bytes->path, td_buffer_take(&binary), size), &err };
    if (!td_graph_def_read((struct td_wire){ &nodes, 0, size }, graph)) {
        *window->err = err;
        window->failed = true;
    }
    for (size_t at = 0; at < graph->nodes.count; at++) {
        struct td_node *node = graph->nodes.items[at];
        size_t after = TD_BISECT(i, 0, starts.count, starts.items[i].binary_at < node->offset);
        node->offset = after ? starts.items[after - 1].text_at : 0;
    }
    td_window_close(&nodes);
    td_bytes_unref(nodes.bytes);
    free(starts.items);
}

bool td_text_node_attributes(const struct td_node *node, struct td_attributes *out, struct td_error *err)
{
    struct td_window window = { .bytes = td_bytes_open(node->file, err), .err = err };
    if (!window.bytes)
        return false;
    struct td_buffer binary = { 0 };
    Td__NodeDef *definition =
        take_node(&(struct td_text_cursor){ &window, node->offset }, TD_MAX_ATTRIBUTE_BYTES, &binary)
            ? td__node_def__unpack(NULL, binary.length, (uint8_t *)binary.data)
            : NULL;
    if (definition)
        td_add_attributes(definition, out);
    else
        td_window_fail(&window, "corrupt: a node cannot be decoded");
    td__node_def__free_unpacked(definition, NULL);
    td_buffer_free(&binary);
    td_bytes_unref(window.bytes);
    return td_window_close(&window);
}
