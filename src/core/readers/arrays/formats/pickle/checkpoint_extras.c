/* Each function looks at one value of the pickle, and leaves walking to checkpoint_walk.c. */
#include "core/readers/arrays/formats/pickle/checkpoint_extras.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/loose_numbers.h"
#include "core/readers/arrays/formats/pickle/pickle_text.h"
#include "core/readers/arrays/formats/pickle/rebuild.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_OPTIMIZED = 1 << 16 };

void td_add_pickled_fact(struct td_file_contents *contents, const struct td_pickle *pickle, td_py value,
                         const char *name)
{
    struct td_buffer text = { 0 };
    if (td_py_print(&text, pickle, value))
        td_contents_add_fact(contents, name, td_buffer_text(&text), text.length);
    td_buffer_free(&text);
}

static size_t add_parameters(struct td_file_contents *contents, const struct td_pickle *pickle, td_py group,
                             const char *prefix)
{
    uint32_t cell = td_py_at(pickle, td_py_get(pickle, group, "params"))->first;
    uint32_t name_cell = td_py_at(pickle, td_py_get(pickle, group, "param_names"))->first;
    size_t added = 0;
    for (uint64_t id; contents->optimized.count < MOST_OPTIMIZED && td_py_count(pickle, td_py_next(pickle, &cell), &id);
         added++) {
        struct td_buffer name = { 0 };
        struct td_optimized parameter = { td_sprintf("%sstate.%" PRIu64, prefix, id), .starts_group = !added };
        parameter.name = td_py_print(&name, pickle, td_py_next(pickle, &name_cell)) ? td_buffer_take(&name) : NULL;
        contents->memory += strlen(parameter.state) + strlen(td_or(parameter.name, ""));
        TD_PUSH(contents->optimized, parameter);
        if (contents->memory > TD_MAX_HEADER)
            break;
    }
    return added;
}

size_t td_add_optimizer(struct td_file_contents *contents, const struct td_pickle *pickle, td_py groups,
                        const char *name)
{
    static const char *const SETTINGS[] = { "lr", "eps", "weight_decay" };
    enum { MOST_GROUPS_SHOWN = 100 };
    char *prefix = td_sprintf("%s%s", name, *name ? "." : "");
    size_t count = 0, steps = 0;
    for (uint32_t cell = td_py_at(pickle, groups)->first; cell; count++) {
        td_py group = td_py_next(pickle, &cell);
        for (size_t i = 0; count < MOST_GROUPS_SHOWN && i < TD_COUNT(SETTINGS); i++) {
            char *key = td_sprintf("%sparam_groups.%zu.%s", prefix, count, SETTINGS[i]);
            td_add_pickled_fact(contents, pickle, td_py_get(pickle, group, SETTINGS[i]), key);
            free(key);
        }
        steps += 1 + add_parameters(contents, pickle, group, prefix);
    }
    free(prefix);
    return steps;
}

bool td_describe_floats(const struct td_pickle *pickle, td_py value, const struct td_shape *shape,
                        struct td_array *array, struct td_buffer *recipe)
{
    const struct td_py_value *list = td_py_at(pickle, value);
    bool is_float, has_float = false;
    uint64_t count;
    double real;
    if (list->kind == TD_PY_LIST || list->kind == TD_PY_TUPLE) {
        for (uint32_t cell = list->first; cell; has_float |= is_float) {
            if (!td_py_real(pickle, td_py_next(pickle, &cell), &real, &is_float))
                return false;
            td_buffer_add(recipe, &real, sizeof real);
        }
        array->shape = shape ? *shape : (struct td_shape){ 1, { recipe->length / sizeof real } };
    } else if (td_py_real(pickle, value, &real, &is_float) && !isfinite(real)) {
        has_float = true;
        td_buffer_add(recipe, &real, sizeof real);
    }
    array->dtype = TD_DTYPE(TD_FLOAT64);
    td_loose_set_values(array, recipe);
    td_array_mark(array, TD_ARRAY_READABLE, "these were saved as Python's own numbers");
    return has_float && td_shape_count(&array->shape, &count) && count == recipe->length / sizeof real;
}

bool td_describe_nan(const struct td_pickle *pickle, td_py value, struct td_array *array, struct td_buffer *recipe)
{
    return td_describe_scalar(pickle, value, array, recipe) && td_loose_needs_listing(array);
}

bool td_py_holds_file(const struct td_pickle *pickle, td_py value, struct td_payload *payload)
{
    enum { SMALLEST_FILE = 48, SAFETENSORS_JSON_AT = 8 };
    struct td_buffer start = { 0 };
    if (td_py_at(pickle, value)->kind == TD_PY_TEXT || !td_py_payload(pickle, value, payload) ||
        payload->length < SMALLEST_FILE)
        return false;
    td_py_short_bytes(pickle, value, &start);
    td_buffer_fill(&start, 0, SMALLEST_FILE);
    bool found = td_starts(start.data, "PK\3\4") || td_starts(start.data, "\x93NUMPY") || *start.data == '\x80' ||
                 td_starts(start.data + SAFETENSORS_JSON_AT, "{\"");
    td_buffer_free(&start);
    return found;
}
