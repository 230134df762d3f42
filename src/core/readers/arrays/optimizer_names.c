/* An optimizer saves its state by the positions of its parameters. Their names are certain if it was given them, or if
 * their shapes fit the model's in one way only. */
#include "core/base/text.h"
#include "core/readers/arrays/run_scan.h"

static const char SHAPED_LIKE_PARAMETER[] =
    "exp_avg exp_avg_sq exp_inf momentum_buffer square_avg sum acc_delta ax prev";
static const char BUFFERS[] = "running_mean running_var inv_freq";

enum { ANY_SHAPE = 0, LEAST_ANCHORS = 2, MOST_COMPARISONS = 1 << 26 };

struct weight {
    const char *name;
    uint64_t shape; /* a hash */
};

struct shape_count {
    uint32_t weights, states, last_weight;
};

struct matching {
    struct td_run_scan *scan;
    struct td_map states; /* the position among scan->optimized, by the name of the state */
    TD_LIST(struct weight) weights;
    struct weight *parameters; /* by that position; the name is NULL until it is certain */
    struct td_map counts;      /* a struct shape_count by shape */
};

static const struct td_entry *find_state(const struct matching *self, const char *name)
{
    return td_after_last_dot(name) > name ? td_map_find(&self->states, name, td_after_last_dot(name) - 1 - name) : NULL;
}

static struct shape_count *count_of(struct matching *self, uint64_t shape)
{
    struct td_entry *entry = td_map_at(&self->counts, &shape, sizeof shape);
    if (!entry->pointer)
        entry->pointer = td_calloc(1, sizeof(struct shape_count));
    return entry->pointer;
}

/* A moving average of the model has its shapes, and is not optimized. */
static bool may_be_parameter(const char *name)
{
    size_t first_part = strcspn(name, "./");
    bool is_average = memmem(name, first_part, "ema", strlen("ema")) &&
                      (td_starts(name, "ema") || memmem(name, first_part, "_ema", strlen("_ema")));
    return !is_average && !td_word_in(td_after_last_dot(name), BUFFERS);
}

static void collect_shapes(struct matching *self)
{
    struct td_arrays *arrays = self->scan->self;
    for (td_id id = self->scan->first_id; id < self->scan->first_id + self->scan->added; id++) {
        const struct td_datum *datum = td_datum(arrays->dump, id);
        const char *name = datum->series->name;
        const struct td_entry *state = find_state(self, name);
        struct td_array array;
        td_array_unpack(td_arrays_packed(arrays, datum), &array);
        uint64_t shape = td_hash(array.shape.dims, array.shape.rank * sizeof *array.shape.dims, 0) | 1;
        if (state && td_word_in(td_after_last_dot(name), SHAPED_LIKE_PARAMETER) &&
            self->parameters[state->number].shape == ANY_SHAPE) {
            self->parameters[state->number].shape = shape;
            count_of(self, shape)->states++;
        } else if (!state && array.dtype && td_is_inexact(array.dtype) && may_be_parameter(name) &&
                   td_arrays_tied_to(arrays, id) == TD_NO_ID) {
            count_of(self, shape)->weights++;
            count_of(self, shape)->last_weight = self->weights.count;
            TD_PUSH(self->weights, (struct weight){ td_or(datum->series->alias, name), shape });
        }
    }
}

static bool fits(struct weight parameter, struct weight weight)
{
    return parameter.shape == ANY_SHAPE || parameter.shape == weight.shape;
}

/* A group is taken to be in the model's order only if its parameters of unique shapes, the anchors, show that. Then a
 * parameter is certain if it meets the same weight when the group is pushed to the front and to the back. */
static void match_in_order(struct matching *self, struct weight *group, size_t count)
{
    size_t *earliest = td_calloc(count, sizeof *earliest), placed = 0;
    for (size_t at = 0; at < self->weights.count && placed < count; at++)
        if (fits(group[placed], self->weights.items[at]))
            earliest[placed++] = at;
    for (size_t at = self->weights.count, left = placed == count ? count : 0; left && at--;)
        if (fits(group[left - 1], self->weights.items[at]) && earliest[--left] == at && !group[left].name)
            group[left].name = self->weights.items[at].name;
    free(earliest);
}

static void match_group(struct matching *self, struct weight *group, size_t count, bool may_use_order)
{
    size_t anchors = 0;
    for (size_t i = 0; i < count; i++) /* with more states than weights of a shape, this is not their model */
        if (group[i].shape != ANY_SHAPE &&
            count_of(self, group[i].shape)->states > count_of(self, group[i].shape)->weights)
            return;
    for (size_t i = 0; i < count; i++) {
        const struct shape_count *found = count_of(self, group[i].shape);
        anchors += found->weights == 1;
        if (found->weights == 1 && !group[i].name)
            group[i].name = self->weights.items[found->last_weight].name;
    }
    if (may_use_order && anchors >= LEAST_ANCHORS)
        match_in_order(self, group, count);
}

/* optimizer.state.3.exp_avg becomes optimizer.state.head.weight.exp_avg. */
static void set_aliases(const struct matching *self)
{
    struct td_dump *dump = self->scan->self->dump;
    for (td_id id = self->scan->first_id; id < self->scan->first_id + self->scan->added; id++) {
        const struct td_series *series = td_datum(dump, id)->series;
        const struct td_entry *state = find_state(self, series->name);
        if (!state || !self->parameters[state->number].name)
            continue;
        char *alias = td_sprintf("%.*s%s.%s", (int)(td_after_last_dot(state->key) - state->key), state->key,
                                 self->parameters[state->number].name, td_after_last_dot(series->name));
        td_series_set_alias(dump, series, alias);
        free(alias);
    }
}

void td_name_optimizer_states(struct td_run_scan *scan)
{
    const struct td_optimized *optimized = scan->optimized.items;
    size_t count = scan->optimized.count, comparisons = 0;
    if (!count)
        return;
    struct matching self = { scan, .parameters = td_calloc(count, sizeof *self.parameters) };
    for (size_t i = 0; i < count; i++) {
        td_map_at(&self.states, optimized[i].state, strlen(optimized[i].state))->number = i;
        self.parameters[i].name = optimized[i].name;
    }
    collect_shapes(&self);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !optimized[end].starts_group;)
            end++;
        comparisons += self.weights.count;
        match_group(&self, self.parameters + first, end - first,
                    !scan->has_sorted_file && comparisons < MOST_COMPARISONS);
    }
    set_aliases(&self);
    td_map_free(&self.states, NULL);
    td_map_free(&self.counts, free);
    free(self.weights.items);
    free(self.parameters);
}
