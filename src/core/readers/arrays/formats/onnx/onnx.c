/* Recognising a model, and finding its graphs and its facts. */
#include "core/readers/arrays/formats/onnx/onnx.h"

#include "core/readers/arrays/formats/onnx/attributes.h"
#include "core/readers/arrays/formats/onnx/graph.h"

#include <inttypes.h>

enum { IR_VERSION = 1, PRODUCER = 2, PRODUCER_VERSION = 3, MODEL_VERSION = 5, GRAPH = 7, OPSET = 8, METADATA = 14 };
enum { TRAINING = 20, FUNCTION = 25, ENTRY_KEY = 1, ENTRY_VALUE = 2, OPSET_VERSION = 2 };
enum { NEWEST_IR_VERSION = 127, MOST_LEADING_FIELDS = 64 };

/* Like td_wire_next(), but a graph that the file's end cuts is given as far as it goes, once. */
static bool next_field(struct td_wire *model, struct td_field *field, struct td_error *cut)
{
    *field = (struct td_field){ 0 };
    if (td_wire_next(model, field))
        return true;
    if (field->number != GRAPH || field->type != TD_DELIMITED || model->window->err->kind != TD_CUT)
        return false;
    *cut = *model->window->err;
    model->window->failed = false;
    field->body = *model;
    model->at = model->end;
    return true;
}

/* There is no magic number: the version comes first, then a few other fields, and then the graph. */
bool td_onnx_recognise(const struct td_file_head *head)
{
    struct td_error ignored;
    struct td_window window = { .bytes = head->file, .err = &ignored };
    struct td_wire model = { &window, 0, head->file->size };
    struct td_field field;
    bool fits = td_wire_next(&model, &field) && field.number == IR_VERSION && field.type == TD_VARINT && field.value &&
                field.value <= NEWEST_IR_VERSION;
    for (int count = 0; fits && field.number != GRAPH; count++)
        fits = count < MOST_LEADING_FIELDS && next_field(&model, &field, &(struct td_error){ 0 }) &&
               (field.number <= OPSET || field.number == METADATA) &&
               field.type == (field.number == MODEL_VERSION ? TD_VARINT : TD_DELIMITED) && field.number != IR_VERSION;
    td_window_close(&window);
    return fits;
}

static void add_text_fact(struct td_file_contents *contents, const char *key, struct td_wire value)
{
    char text[TD_MAX_NAME + 1] = "";
    size_t length = TD_MIN(value.end - value.at, TD_MAX_NAME);
    if (td_window_read(value.window, value.at, text, length))
        td_contents_add_fact(contents, key, text, length);
}

static void add_opset(struct td_file_contents *contents, struct td_wire opset)
{
    char domain[TD_MAX_NAME + 1] = "";
    uint64_t version = 0;
    for (struct td_field field; td_wire_next(&opset, &field);)
        if (field.number == OPSET_VERSION)
            version = field.value;
        else
            td_wire_name(field.body, domain);
    char *key = td_sprintf("opset%s%s", *domain ? "." : "", domain), *value = td_sprintf("%" PRIu64, version);
    td_contents_add_fact(contents, key, value, strlen(value));
    free(value);
    free(key);
}

static void read_field(struct td_onnx_builder *builder, struct td_field field)
{
    char key[TD_MAX_NAME + 1];
    struct td_wire key_bytes, value;
    if (field.number == GRAPH)
        td_onnx_add_graph(builder, field.body, "");
    else if (field.number == FUNCTION)
        td_onnx_add_function(builder, field.body);
    else if (field.number == PRODUCER || field.number == PRODUCER_VERSION)
        add_text_fact(builder->contents, field.number == PRODUCER ? "producer" : "producer_version", field.body);
    else if (field.number == OPSET)
        add_opset(builder->contents, field.body);
    else if (field.number == METADATA && td_wire_find(field.body, ENTRY_KEY, &key_bytes) &&
             td_wire_name(key_bytes, key) && td_wire_find(field.body, ENTRY_VALUE, &value))
        add_text_fact(builder->contents, key, value);
    for (struct td_field inner; field.number == TRAINING && td_wire_next(&field.body, &inner);)
        if (inner.number <= 2) /* the graphs that initialise and that train */
            td_onnx_add_graph(builder, inner.body, "training/");
}

bool td_onnx_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_error cut = { TD_FAILED };
    struct td_window window = { .bytes = file, .err = err };
    struct td_wire model = { &window, 0, file->size };
    struct td_onnx_builder builder = { contents, td_graph_new(NULL, file->path) };
    contents->graph = builder.graph;
    contents->attributes = td_onnx_attributes;
    for (struct td_field field; next_field(&model, &field, &cut);)
        if (field.type == TD_DELIMITED)
            read_field(&builder, field);
    bool ok = td_window_close(&window);
    if (cut.kind == TD_CUT && (ok || !td_error_is_stop(err)))
        *err = cut;
    return (ok && cut.kind != TD_CUT) || td_contents_keep_partial(contents, file, err);
}
