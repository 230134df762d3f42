/* Reading a node again, and spelling each attribute on one line. */
#include "core/readers/arrays/formats/onnx/attributes.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/onnx/tensor.h"

enum { SHOWN_ELEMENTS = 16 };

struct printer {
    const struct td_attributes *style;
    struct td_buffer text;
    size_t items;
};

/* False once the text is long enough. */
static bool begin_item(struct printer *printer)
{
    bool room = printer->text.length < TD_LONGEST_ATTRIBUTE;
    if (room && printer->items++)
        td_buffer_puts(&printer->text, ", ");
    return room;
}

/* The body holds one number, or many if the field is packed. */
static void print_numbers(struct printer *printer, struct td_wire body, enum td_type type)
{
    while (body.at < body.end && !body.window->failed && begin_item(printer)) {
        uint64_t bits = 0;
        if (type == TD_INT64) {
            bits = td_wire_varint(&body);
        } else {
            td_window_read(body.window, body.at, &bits, sizeof(float));
            body.at += sizeof(float);
        }
        printer->style->write_number(&printer->text, TD_DTYPE(type), &bits);
    }
}

static void print_string(struct printer *printer, struct td_wire body, const char *before, const char *after)
{
    size_t length = TD_MIN(body.end - body.at, TD_LONGEST_ATTRIBUTE);
    char *raw = td_malloc(length);
    if (begin_item(printer) && td_window_read(body.window, body.at, raw, length)) {
        td_buffer_puts(&printer->text, before);
        td_escape(&printer->text, raw, length);
        td_buffer_puts(&printer->text, after);
    }
    free(raw);
}

static void print_elements(struct printer *printer, const struct td_tensor *tensor)
{
    struct td_error ignored;
    char element[TD_LARGEST_ELEMENT];
    uint64_t shown = 0;
    for (; shown < TD_MIN(tensor->count, SHOWN_ELEMENTS) && td_tensor_read(tensor, shown, 1, element, &ignored);
         shown++) {
        td_buffer_puts(&printer->text, shown ? ", " : ": ");
        printer->style->write_number(&printer->text, tensor->dtype, element);
    }
    td_buffer_puts(&printer->text, shown < tensor->count ? " ..." : "");
}

static void print_tensor(struct printer *printer, struct td_wire body)
{
    struct td_error ignored;
    struct td_array array = { 0 };
    td_onnx_describe_tensor(body, NULL, &array);
    td_array_check(&array, body.window->bytes);
    td_buffer_printf(&printer->text, "%s ", array.dtype ? array.dtype->name : "tensor");
    td_shape_print(&printer->text, array.shape.dims, array.shape.rank);
    bool has_numbers = !array.state && array.dtype && td_is_numeric(array.dtype);
    struct td_tensor *tensor = has_numbers ? td_array_open(&array, body.window->bytes, NULL, &ignored) : NULL;
    if (tensor)
        print_elements(printer, tensor);
    td_tensor_unref(tensor);
}

static void print_field(struct printer *printer, const struct td_field *field)
{
    uint32_t number = field->number;
    if (number == TD_ONNX_FLOAT || number == TD_ONNX_FLOATS)
        print_numbers(printer, field->body, TD_FLOAT32);
    else if (number == TD_ONNX_INT || number == TD_ONNX_INTS)
        print_numbers(printer, field->body, TD_INT64);
    else if (number == TD_ONNX_STRING || number == TD_ONNX_STRINGS)
        print_string(printer, field->body, "\"", "\"");
    else if (number == TD_ONNX_REFERENCE)
        print_string(printer, field->body, "the function's ", "");
    else if ((number == TD_ONNX_TENSOR || number == TD_ONNX_TENSORS) && begin_item(printer))
        print_tensor(printer, field->body);
    else if ((number == TD_ONNX_GRAPH || number == TD_ONNX_GRAPHS) && begin_item(printer))
        td_buffer_puts(&printer->text, "a graph, whose results are this node's control inputs");
    else if ((number == TD_ONNX_SPARSE_TENSOR || number == TD_ONNX_SPARSE_TENSORS) && begin_item(printer))
        td_buffer_puts(&printer->text, "a sparse tensor");
}

static void add_attribute(struct td_wire message, struct td_attributes *out)
{
    struct printer printer = { out };
    char name[TD_MAX_NAME + 1] = "";
    bool is_list = false;
    for (struct td_field field; td_wire_next(&message, &field);) {
        if (field.number == TD_ONNX_NAME)
            td_wire_name(field.body, name);
        is_list |= field.number >= TD_ONNX_FLOATS && field.number <= TD_ONNX_GRAPHS;
        print_field(&printer, &field);
    }
    char *value = td_sprintf(is_list || !printer.items ? "[%s]%s" : "%s%s", td_buffer_text(&printer.text),
                             printer.text.length >= TD_LONGEST_ATTRIBUTE ? " (cut)" : "");
    TD_PUSH(out->list, (struct td_attribute){ td_strdup(name), value });
    td_buffer_free(&printer.text);
}

bool td_onnx_attributes(void *unused, const struct td_node *node, struct td_attributes *out, struct td_error *err)
{
    struct td_window window = { .bytes = td_bytes_open(node->file, err), .err = err };
    if (!window.bytes)
        return false;
    struct td_wire message = { &window, node->offset, node->offset + node->length };
    for (struct td_field field; td_wire_next(&message, &field);)
        if (field.number == TD_ONNX_NODE_ATTRIBUTE)
            add_attribute(field.body, out);
    td_bytes_unref(window.bytes);
    return td_window_close(&window);
}
