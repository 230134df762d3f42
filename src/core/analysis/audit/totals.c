/* Adding up an audit's tensors by module and by dtype. */
#include "core/analysis/audit/audit_private.h"
#include "core/base/text.h"

static const char SEPARATORS[] = "./";

size_t td_hide_numbers(const char *path, size_t length, size_t most, struct td_buffer *out)
{
    size_t hidden = 0;
    for (size_t at = 0, end; at < length; at = end + 1) {
        end = TD_MIN(at + strcspn(path + at, SEPARATORS), length);
        size_t digits = end;
        while (digits > at && td_is_digit(path[digits - 1]))
            digits--;
        /* In "h.0.ln_1" the 1 is part of a name, since the layer has its number already. */
        bool is_number = digits < end && hidden < most && (digits == at || (path[digits - 1] == '_' && !hidden));
        td_buffer_add(out, path + at, (is_number ? digits : end) - at);
        td_buffer_fill(out, '*', is_number);
        td_buffer_add(out, path + end, end < length);
        hidden += is_number;
    }
    return hidden;
}

static void add_item(struct td_audit_total *total, const struct td_audit_item *item)
{
    total->tensors++;
    total->values += item->dtype && !td_is_numeric(item->dtype) ? 0 : item->size;
    total->bytes += item->bytes;
}

static struct td_audit_total *add_under(struct td_audit_totals *totals, const char *name, size_t length,
                                        const struct td_audit_item *item)
{
    struct td_entry *entry = td_map_at(&totals->by_name, name, length);
    if (!entry->number) {
        TD_PUSH(totals->list, (struct td_audit_total){ entry->key });
        entry->number = totals->list.count;
    }
    struct td_audit_total *total = &totals->list.items[entry->number - 1];
    add_item(total, item);
    return total;
}

void td_audit_add_up(struct td_audit *audit)
{
    struct td_buffer layer = { 0 };
    for (const struct td_audit_item *item = audit->items.items; item < audit->items.items + audit->items.count;
         item++) {
        if (item->tied_to != TD_NO_ID)
            continue;
        add_item(item->is_weight ? &audit->model : &audit->state, item);
        if (!item->is_weight)
            continue;
        const char *name = td_audit_name(audit, item);
        const char *type =
            td_or(td_datum_stored_as(audit->dump, item->id), item->dtype ? item->dtype->name : "unknown");
        size_t length = strlen(name);
        while (length && !strchr(SEPARATORS, name[--length]))
            continue;
        td_buffer_truncate(&layer, 0);
        td_hide_numbers(name, length, SIZE_MAX, &layer);
        bool is_new_module = add_under(&audit->modules, name, length, item)->tensors == 1;
        add_under(&audit->layers, td_buffer_text(&layer), layer.length, item)->modules += is_new_module;
        add_under(&audit->dtypes, type, strlen(type), item);
    }
    td_buffer_free(&layer);
}
