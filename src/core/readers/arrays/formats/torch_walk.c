/* From the root of a checkpoint's pickle through its containers to the tensors, which are named by the way there. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/torch.h"

#include <inttypes.h>
#include <stdio.h>

/* Shared containers are walked once for each name, and sharing can double the names at every level. */
enum { MOST_STEPS = 1 << 23, STEPS_PER_OBJECT = 16, NAME_BYTES_PER_STEP = 64 };
enum { DEEPEST_FACT = 2 };

enum mark {
    ON_PATH = 1,    /* meeting it again is a cycle */
    NO_TENSORS = 2, /* no tensor lies below */
    ACCOUNTED = 4,  /* it is part of a listed tensor */
};

struct walk {
    struct td_checkpoint *checkpoint;
    const struct td_pickle *pickle;
    struct td_file_contents *contents;
    struct td_buffer name;
    size_t steps, tensors;
    struct td_error *err;
};

static void print_shortest(struct td_buffer *out, double real)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    td_buffer_puts(out, text);
}

/* False if it is no number, truth value or text. Text is cut just past the limit on names, and at a NUL. */
static bool print_scalar(struct td_buffer *out, const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *scalar = td_py_at(pickle, value);
    switch (scalar->kind) {
    case TD_PY_BOOL:
        td_buffer_puts(out, scalar->integer ? "True" : "False");
        return true;
    case TD_PY_INT:
        td_buffer_printf(out, "%" PRId64, scalar->integer);
        return true;
    case TD_PY_FLOAT:
        print_shortest(out, scalar->real);
        return true;
    case TD_PY_TEXT:
        td_buffer_printf(out, "%.*s", (int)TD_MIN(scalar->length, TD_MAX_NAME + 1), pickle->data + scalar->at);
        return true;
    default:
        return false;
    }
}

/* A tuple's parts are joined by dots, and what has no text goes by its position. */
static void extend_name(struct walk *walk, td_py key, size_t position)
{
    const struct td_py_value *tuple = td_py_at(walk->pickle, key);
    uint32_t cell = tuple->kind == TD_PY_TUPLE ? tuple->first : 0;
    for (size_t parts = 0; !parts || (cell && parts < TD_MAX_RANK && walk->name.length <= TD_MAX_NAME); parts++) {
        if (walk->name.length)
            td_buffer_putc(&walk->name, '.');
        if (!print_scalar(&walk->name, walk->pickle, cell ? td_py_next(walk->pickle, &cell) : key))
            td_buffer_printf(&walk->name, "%zu", position);
    }
}

static void add_fact(struct walk *walk, td_py value)
{
    struct td_buffer text = { 0 };
    if (print_scalar(&text, walk->pickle, value))
        td_contents_add_fact(walk->contents, td_buffer_text(&walk->name), td_buffer_text(&text), text.length);
    td_buffer_free(&text);
}

static void account_for(const struct td_pickle *pickle, td_py value, int depth)
{
    struct td_py_value *part = td_py_at(pickle, value);
    if (part->marks & ACCOUNTED || depth > TD_MAX_NESTING)
        return;
    part->marks |= ACCOUNTED;
    if (part->kind >= TD_PY_CALL)
        account_for(pickle, part->tail, depth + 1);
    for (uint32_t cell = part->first; cell;)
        account_for(pickle, td_py_next(pickle, &cell), depth + 1);
}

static bool visit(struct walk *walk, td_py value, int depth);

static bool visit_items(struct walk *walk, td_py container, int depth)
{
    const struct td_pickle *pickle = walk->pickle;
    const struct td_py_value *items = td_py_at(pickle, container);
    size_t length = walk->name.length, position = 0;
    bool has_facts = items->keyed && depth < DEEPEST_FACT;
    for (uint32_t cell = items->first; cell; position++) {
        td_py key = items->keyed ? td_py_next(pickle, &cell) : 0, value = td_py_next(pickle, &cell);
        const struct td_py_value *item = td_py_at(pickle, value);
        bool leads_on = item->kind >= TD_PY_TUPLE && !(item->marks & (ON_PATH | NO_TENSORS));
        if (++walk->steps > MOST_STEPS)
            return td_fail(walk->err, "walking its pickle is past the limit of %d steps", MOST_STEPS);
        if (!leads_on && !has_facts)
            continue;
        extend_name(walk, key, position);
        if (!leads_on)
            add_fact(walk, value);
        else if (!visit(walk, value, depth + 1))
            return false;
        td_buffer_truncate(&walk->name, length);
    }
    return td_job_poll(walk->err);
}

/* An object is entered only where it is plainly a container or a module. */
static bool visit_object(struct walk *walk, td_py value, int depth)
{
    static const char *const MODULE_PARTS[] = { "_parameters", "_buffers", "_modules" }; /* state_dict()'s order */
    const struct td_pickle *pickle = walk->pickle;
    const struct td_py_value *object = td_py_at(pickle, value);
    struct td_py_word maker = td_py_maker(pickle, value);
    if (td_starts(maker.text, "torch.return_types."))
        return visit_items(walk, td_py_item(pickle, object->tail, 0), depth);
    if (td_starts(maker.text, "__torch__.")) /* a TorchScript module */
        return visit_items(walk, object->state, depth);
    if (object->kind == TD_PY_INSTANCE && !object->state) /* a named tuple, whose names are not saved */
        return visit_items(walk, object->tail, depth);
    bool ok = true, is_module = td_py_get(pickle, object->state, "_modules");
    for (size_t i = 0; ok && is_module && i < TD_COUNT(MODULE_PARTS); i++)
        ok = visit_items(walk, td_py_get(pickle, object->state, MODULE_PARTS[i]), depth);
    return ok;
}

/* Not inlined, so that the array does not lie in every frame of the recursion. */
__attribute__((noinline)) static bool list_if_tensor(struct walk *walk, td_py value, bool *is_tensor)
{
    struct td_array array = { 0 };
    *is_tensor = td_checkpoint_describe(walk->checkpoint, value, &array);
    if (!*is_tensor)
        return true;
    walk->tensors++;
    account_for(walk->pickle, value, 0);
    return td_contents_add(walk->contents, walk->checkpoint->file, td_buffer_text(&walk->name), &array, walk->err);
}

static bool visit(struct walk *walk, td_py value, int depth)
{
    struct td_py_value *visited = td_py_at(walk->pickle, value);
    size_t tensors_before = walk->tensors;
    bool is_tensor = false, is_object = visited->kind >= TD_PY_CALL && !visited->first;
    if (depth > TD_MAX_NESTING)
        return td_fail(walk->err, "its pickle is nested past the limit of %d levels", TD_MAX_NESTING);
    walk->steps += (is_object ? STEPS_PER_OBJECT : 0) + walk->name.length / NAME_BYTES_PER_STEP;
    visited->marks |= ON_PATH;
    bool ok = is_object ? list_if_tensor(walk, value, &is_tensor) && (is_tensor || visit_object(walk, value, depth))
                        : visit_items(walk, value, depth);
    visited->marks &= ~ON_PATH;
    visited->marks |= walk->tensors == tensors_before ? NO_TENSORS : 0;
    return ok;
}

bool td_checkpoint_walk(struct td_checkpoint *checkpoint, struct td_file_contents *contents, struct td_error *err)
{
    const struct td_pickle *pickle = &checkpoint->pickle;
    struct walk walk = { .checkpoint = checkpoint, .pickle = pickle, .contents = contents, .err = err };
    bool ok = visit(&walk, pickle->root, 0);
    td_buffer_free(&walk.name);
    size_t unlisted = 0;
    for (td_py value = 0; value < pickle->values.count; value++)
        unlisted += td_py_at(pickle, value)->kind == TD_PY_PERSISTENT && !(td_py_at(pickle, value)->marks & ACCOUNTED);
    if (unlisted)
        td_contents_note(&contents->warning, "passed over %zu tensor%s in objects of unknown classes; save plain dicts",
                         unlisted, td_plural(unlisted));
    return ok;
}
