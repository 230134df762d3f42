/* From the root of a pickle through its containers and objects to the tensors, which are named by the way there. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/checkpoint_extras.h"
#include "core/readers/arrays/formats/pickle/pickle_text.h"
#include "core/readers/arrays/formats/pickle/rebuild.h"

#include <inttypes.h>

/* Shared containers are walked once for each name, and sharing can double the names at every level. */
enum { MOST_STEPS = 1 << 23, STEPS_PER_OBJECT = 16, NAME_BYTES_PER_STEP = 64 };
enum { DEEPEST_FACT = 2 };

/* How the walk goes below a point. The bits add up. */
enum mode {
    AS_CONTAINER = 0,
    IN_OBJECT = 1, /* objects refer to one another freely, so each container is entered only once */
    ONLY_NEW = 2,  /* and here each tensor is listed only once, and no facts are taken */
    IN_ARRAY = 4,  /* in an array of objects, lists of floats count as tensors */
};

struct walk {
    struct td_checkpoint *checkpoint;
    const struct td_pickle *pickle;
    struct td_file_contents *contents;
    struct td_buffer name;
    size_t steps, tensors;
    struct td_error *err;
};

static bool visit(struct walk *walk, td_py value, int depth, unsigned mode);

static struct td_buffer *next_part(struct walk *walk)
{
    td_buffer_puts(&walk->name, walk->name.length ? "." : "");
    return &walk->name;
}

/* A tuple's parts are joined by dots. What has no text goes by its position, after `sign`. */
static void extend_name(struct walk *walk, td_py key, const char *sign, size_t position)
{
    const struct td_py_value *tuple = td_py_at(walk->pickle, key);
    uint32_t cell = tuple->kind == TD_PY_TUPLE ? tuple->first : 0;
    for (size_t parts = 0; !parts || (cell && parts < TD_MAX_RANK && walk->name.length <= TD_MAX_NAME); parts++)
        if (!td_py_print(next_part(walk), walk->pickle, cell ? td_py_next(walk->pickle, &cell) : key))
            td_buffer_printf(&walk->name, "%s%zu", sign, position);
}

/* Among keys that are numbers, a bare position would pass for one of them. */
static const char *sign_of_positions(struct walk *walk, const struct td_py_value *items)
{
    for (uint32_t cell = items->keyed ? items->first : 0; cell; td_py_next(walk->pickle, &cell))
        if (td_py_at(walk->pickle, td_py_next(walk->pickle, &cell))->kind == TD_PY_INT)
            return "#";
    return "";
}

static bool take_step(struct walk *walk)
{
    return ++walk->steps <= MOST_STEPS ||
           td_fail(walk->err, "walking its pickle is past the limit of %d steps", MOST_STEPS);
}

static bool may_lead_on(const struct td_py_value *value)
{
    bool has_none = (value->marks & (TD_PY_VISITED | TD_PY_HAS_TENSORS)) == TD_PY_VISITED;
    return value->kind >= TD_PY_BYTES && !(value->marks & TD_PY_ON_PATH) && !has_none;
}

static bool visit_items(struct walk *walk, td_py container, int depth, unsigned mode)
{
    const struct td_pickle *pickle = walk->pickle;
    const struct td_py_value *items = td_py_at(pickle, container);
    const char *sign = sign_of_positions(walk, items);
    size_t length = walk->name.length, position = 0;
    bool has_facts = items->keyed && depth < DEEPEST_FACT && !(mode & ONLY_NEW);
    for (uint32_t cell = items->first; cell; position++) {
        td_py key = items->keyed ? td_py_next(pickle, &cell) : 0, value = td_py_next(pickle, &cell);
        bool leads_on = may_lead_on(td_py_at(pickle, value));
        if (!take_step(walk))
            return false;
        if (!leads_on && !has_facts)
            continue;
        if (key && td_py_at(pickle, value)->kind == TD_PY_LIST &&
            td_equal(td_py_word(pickle, key).text, "param_groups"))
            walk->steps += td_add_optimizer(walk->contents, pickle, value, td_buffer_text(&walk->name));
        extend_name(walk, key, sign, position);
        if (has_facts)
            td_add_pickled_fact(walk->contents, pickle, value, td_buffer_text(&walk->name));
        if (leads_on && !visit(walk, value, depth + 1, mode))
            return false;
        td_buffer_truncate(&walk->name, length);
    }
    return td_job_poll(walk->err);
}

/* A state is a dict of attributes, a pair of those if the class has slots, or whatever the class makes it. */
static bool visit_state(struct walk *walk, td_py state, int depth, unsigned mode)
{
    const struct td_pickle *pickle = walk->pickle;
    td_py attributes = td_py_item(pickle, state, 0), slots = td_py_item(pickle, state, 1);
    if (td_py_at(pickle, state)->kind == TD_PY_TUPLE && td_py_at(pickle, slots)->kind == TD_PY_DICT &&
        (!attributes || td_py_at(pickle, attributes)->kind == TD_PY_DICT) && !td_py_item(pickle, state, 2))
        return visit_items(walk, attributes, depth, mode) && visit_items(walk, slots, depth, mode);
    if (td_py_at(pickle, state)->kind == TD_PY_DICT)
        return visit_items(walk, state, depth, mode);
    return visit(walk, state, depth + 1, mode);
}

/* Python 2 pickled an OrderedDict as a call on a list of pairs. */
static bool visit_pairs(struct walk *walk, td_py list, int depth, unsigned mode)
{
    size_t length = walk->name.length, position = 0;
    for (uint32_t cell = td_py_at(walk->pickle, list)->first; cell; position++) {
        td_py pair = td_py_next(walk->pickle, &cell);
        extend_name(walk, td_py_item(walk->pickle, pair, 0), "", position);
        if (!take_step(walk) || !visit(walk, td_py_item(walk->pickle, pair, 1), depth + 1, mode))
            return false;
        td_buffer_truncate(&walk->name, length);
    }
    return true;
}

/* What the object is for comes first and gets the plain names: its items, or the parameters of a module. */
static bool visit_object(struct walk *walk, td_py value, int depth, unsigned mode)
{
    static const char *const MODULE_PARTS[] = { "_parameters", "_buffers", "_modules" }; /* state_dict()'s order */
    const struct td_pickle *pickle = walk->pickle;
    const struct td_py_value *object = td_py_at(pickle, value);
    struct td_py_word maker = td_py_maker(pickle, value);
    td_py first_argument = td_py_argument(pickle, value, 0);
    if (td_starts(maker.text, "torch.return_types."))
        return visit_items(walk, first_argument, depth, mode);
    if (td_starts(maker.text, "__torch__.")) /* a TorchScript module */
        return visit_state(walk, object->state, depth, mode);
    if (td_equal(maker.text, "array.array")) /* in protocol 2, a type code and a list */
        return visit(walk, td_py_argument(pickle, value, 1), depth + 1, mode | IN_ARRAY);
    if (td_equal(maker.text, "collections.OrderedDict") && first_argument)
        return visit_pairs(walk, first_argument, depth, mode);
    if (td_ends(maker.text, ".OptimizedModule")) { /* torch.compile's wrapper, named as by its state_dict() */
        size_t length = walk->name.length;
        td_buffer_puts(next_part(walk), "_orig_mod");
        if (!visit(walk, first_argument, depth + 1, mode))
            return false;
        td_buffer_truncate(&walk->name, length);
    }
    if (object->kind == TD_PY_INSTANCE && !object->state && !object->first) /* a named tuple */
        return visit_items(walk, object->tail, depth, mode);
    bool ok = visit_items(walk, value, depth, mode), is_module = td_py_get(pickle, object->state, "_modules");
    for (size_t i = 0; ok && is_module && i < TD_COUNT(MODULE_PARTS); i++)
        ok = visit_items(walk, td_py_get(pickle, object->state, MODULE_PARTS[i]), depth, mode);
    mode |= IN_OBJECT | (is_module || object->first ? ONLY_NEW : 0);
    ok = ok && visit_state(walk, object->state, depth, mode);
    mode |= object->state ? ONLY_NEW : 0;
    return ok && visit(walk, td_py_argument(pickle, value, 1) || !first_argument ? object->tail : first_argument,
                       depth + 1, mode);
}

static bool add_array(struct walk *walk, struct td_array *array)
{
    walk->tensors++;
    return td_contents_add(walk->contents, walk->checkpoint->file, td_buffer_text(&walk->name), array, walk->err);
}

/* So that list_unreached() does not list a NaN among them again. */
static void consume_numbers(const struct td_pickle *pickle, td_py value)
{
    td_py_at(pickle, value)->marks |= TD_PY_CONSUMED;
    for (uint32_t cell = td_py_at(pickle, value)->first; cell;)
        td_py_at(pickle, td_py_next(pickle, &cell))->marks |= TD_PY_CONSUMED;
}

/* Lists Python's floats as a tensor of that shape, or of any length. Sets `*listed` if the value is such. */
static bool list_floats(struct walk *walk, td_py value, const struct td_shape *shape, bool *listed)
{
    struct td_array array = { 0 };
    struct td_buffer recipe = { 0 };
    *listed = td_describe_floats(walk->pickle, value, shape, &array, &recipe);
    walk->steps += recipe.length / sizeof(double);
    if (*listed)
        consume_numbers(walk->pickle, value);
    bool ok = !*listed || add_array(walk, &array);
    td_buffer_free(&recipe);
    return ok;
}

/* The elements are named by their indices. */
static bool visit_elements(struct walk *walk, td_py list, const struct td_shape *shape, int depth, unsigned mode)
{
    size_t length = walk->name.length;
    uint64_t count, index[TD_MAX_RANK];
    bool listed, ok = list_floats(walk, list, shape, &listed);
    uint32_t cell = listed || !td_shape_count(shape, &count) ? 0 : td_py_at(walk->pickle, list)->first;
    for (uint64_t flat = 0; ok && cell && flat < count; flat++) {
        td_py element = td_py_next(walk->pickle, &cell);
        td_shape_unravel(shape, flat, index);
        for (size_t axis = 0; axis < shape->rank; axis++)
            td_buffer_printf(next_part(walk), "%" PRIu64, index[axis]);
        ok = take_step(walk) && list_floats(walk, element, NULL, &listed) &&
             (listed || visit(walk, element, depth + !!shape->rank, mode | IN_ARRAY));
        td_buffer_truncate(&walk->name, length);
    }
    return ok;
}

static bool visit_tensor(struct walk *walk, struct td_rebuilt *tensor, int depth, unsigned mode)
{
    size_t length = walk->name.length, tensors_before = walk->tensors;
    bool ok = tensor->is_wrapper || add_array(walk, &tensor->array);
    for (size_t i = 0; ok && i < TD_COUNT(tensor->components) && tensor->components[i].name; i++) {
        td_buffer_puts(next_part(walk), tensor->components[i].name);
        ok = visit(walk, tensor->components[i].value, depth + 1, mode | IN_OBJECT);
        td_buffer_truncate(&walk->name, length);
    }
    ok = ok &&
         visit_state(walk, tensor->attributes, depth + DEEPEST_FACT,
                     mode | IN_OBJECT | (tensor->is_wrapper ? 0 : ONLY_NEW)) &&
         (!tensor->objects || visit_elements(walk, tensor->objects, &tensor->array.shape, depth, mode));
    return ok && (walk->tensors > tensors_before || add_array(walk, &tensor->array));
}

/* Sets `*found` if the value is a tensor, a NaN, or bytes that hold a file of tensors. */
static bool list_leaf(struct walk *walk, td_py value, int depth, unsigned mode, bool *found)
{
    struct td_py_value *leaf = td_py_at(walk->pickle, value);
    struct td_rebuilt *tensor = td_calloc(1, sizeof *tensor);
    size_t listed = walk->contents->arrays.count;
    bool ok = true;
    *found = td_rebuild(walk->checkpoint, value, tensor) ||
             td_describe_nan(walk->pickle, value, &tensor->array, &tensor->recipe);
    if (*found) {
        leaf->marks |= TD_PY_IS_TENSOR;
        ok = visit_tensor(walk, tensor, depth, mode);
    } else if (td_py_holds_file(walk->pickle, value, &tensor->array.payload)) {
        *found = true;
        leaf->marks |= TD_PY_CONSUMED;
        tensor->array.storage = walk->checkpoint->pickle_extent;
        ok = td_contents_add_nested(walk->contents, walk->checkpoint->file, &tensor->array, td_buffer_text(&walk->name),
                                    NULL, walk->err);
        walk->tensors += walk->contents->arrays.count - listed;
    }
    td_buffer_free(&tensor->recipe);
    free(tensor);
    return ok;
}

static bool visit(struct walk *walk, td_py value, int depth, unsigned mode)
{
    struct td_py_value *visited = td_py_at(walk->pickle, value);
    if (!may_lead_on(visited))
        return true;
    if (mode & IN_OBJECT && visited->marks & TD_PY_VISITED &&
        (mode & ONLY_NEW || !(visited->marks & TD_PY_IS_TENSOR))) {
        walk->tensors++;
        return true;
    }
    if (depth > TD_MAX_NESTING) /* linked objects go deep, and list_unreached() finds what is below */
        return mode & IN_OBJECT ||
               td_fail(walk->err, "its pickle is nested past the limit of %d levels", TD_MAX_NESTING);
    size_t tensors_before = walk->tensors;
    bool is_container = visited->kind == TD_PY_TUPLE || visited->kind == TD_PY_LIST || visited->kind == TD_PY_DICT;
    bool ok = true, done = false;
    walk->steps += (is_container || !(visited->marks & TD_PY_VISITED) ? 0 : STEPS_PER_OBJECT) +
                   walk->name.length / NAME_BYTES_PER_STEP;
    visited->marks |= TD_PY_ON_PATH;
    if (!is_container)
        ok = list_leaf(walk, value, depth, mode, &done);
    else if (mode & IN_ARRAY)
        ok = list_floats(walk, value, NULL, &done);
    if (ok && !done && is_container)
        ok = visit_items(walk, value, depth, mode);
    else if (ok && !done && visited->kind >= TD_PY_CALL)
        ok = visit_object(walk, value, depth, mode);
    visited->marks &= ~TD_PY_ON_PATH;
    visited->marks |= TD_PY_VISITED | (walk->tensors > tensors_before ? TD_PY_HAS_TENSORS : 0);
    return ok;
}

/* Whatever way leads to a tensor, such as being a key, it must be listed. A value is made after its parts, so going
 * backwards meets a tensor before its storage. */
static bool list_unreached(struct walk *walk)
{
    bool ok = true, found;
    td_buffer_puts(next_part(walk), "unnamed");
    for (td_py value = walk->pickle->values.count; ok && value--;) {
        struct td_py_value *left = td_py_at(walk->pickle, value);
        bool may_be_leaf = left->kind == TD_PY_CALL || left->kind == TD_PY_PERSISTENT || left->kind == TD_PY_BYTES;
        if (may_be_leaf && !(left->marks & (TD_PY_VISITED | TD_PY_CONSUMED))) {
            left->marks |= TD_PY_ON_PATH;
            ok = list_leaf(walk, value, DEEPEST_FACT, IN_OBJECT | ONLY_NEW, &found) && td_job_poll(walk->err);
        }
    }
    return ok;
}

bool td_checkpoint_walk(struct td_checkpoint *checkpoint, const char *prefix, struct td_file_contents *contents,
                        struct td_error *err)
{
    struct walk walk = { .checkpoint = checkpoint, .pickle = &checkpoint->pickle, .contents = contents, .err = err };
    td_buffer_puts(&walk.name, prefix);
    td_add_pickled_fact(contents, walk.pickle, walk.pickle->root, prefix);
    bool ok = visit(&walk, walk.pickle->root, 0, AS_CONTAINER) && list_unreached(&walk);
    td_buffer_free(&walk.name);
    return ok;
}
