/* Asking the reader for a node's attributes. */
#include "core/dump/attributes.h"

#include "core/base/sort.h"
#include "core/dump/dump_private.h"

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct td_attribute *)a)->key, ((const struct td_attribute *)b)->key);
}

bool td_dump_attributes(struct td_dump *dump, const struct td_node *node, struct td_attributes *out,
                        struct td_error *err)
{
    if (!node->file || !TD_OPTIONAL(dump, attributes))
        return true;
    bool ok = dump->reader->attributes(dump->reader_state, node, out, err);
    TD_SORT_LIST(out->list, compare_keys);
    return ok;
}

void td_attributes_free(struct td_attributes *attributes)
{
    for (size_t i = 0; i < attributes->list.count; i++) {
        free(attributes->list.items[i].key);
        free(attributes->list.items[i].value);
    }
    free(attributes->list.items);
}
