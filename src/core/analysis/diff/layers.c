#include "core/analysis/diff/layers.h"

#include "core/analysis/diff/families.h"
#include "core/base/sort.h"
#include "core/base/text.h"

static uint32_t layer_length(const char *name, const struct td_kin *kin)
{
    if (kin->layer_end)
        return kin->layer_end;
    size_t length = strlen(name), parent = length;
    while (parent && !strchr("./", name[parent - 1]))
        parent--;
    return parent > 1 ? parent - 1 : length;
}

static int by_change(const void *left, const void *right)
{
    const struct td_layer_change *a = left, *b = right;
    if (a->error != b->error || !a->changed != !b->changed)
        return a->error != b->error ? TD_ORDER(b->error, a->error) : TD_ORDER(b->changed, a->changed);
    return td_natural_order(a->name, b->name);
}

td_layer_changes td_changes_by_layer(struct td_dump *dump, const struct td_diff *diff)
{
    td_layer_changes layers = { 0 };
    struct td_map positions = { 0 }; /* by name, plus one */
    const char **names = td_calloc(diff->pairs.count, sizeof *names);
    for (size_t i = 0; i < diff->pairs.count; i++)
        names[i] = td_datum(dump, diff->pairs.items[i].a)->series->name;
    struct td_families families = td_find_families(names, diff->pairs.count);
    for (size_t i = 0; i < diff->pairs.count; i++) {
        const struct td_pair *pair = &diff->pairs.items[i];
        if (pair->verdict >= TD_NOT_COMPARED)
            continue;
        uint32_t length = layer_length(names[i], &families.kin[i]);
        uint64_t *position = &td_map_at(&positions, names[i], length)->number;
        if (!*position || !layers.items) {
            TD_PUSH(layers, (struct td_layer_change){ names[i], length });
            *position = layers.count;
        }
        struct td_layer_change *layer = &layers.items[*position - 1];
        layer->pairs++;
        layer->changed += !pair->identical;
        layer->error = TD_MAX(layer->error, pair->error);
    }
    TD_SORT_LIST(layers, by_change);
    td_families_free(&families);
    td_map_free(&positions, NULL);
    free(names);
    return layers;
}
