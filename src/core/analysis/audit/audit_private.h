/* The steps of an audit that follow the reading. */
#pragma once

#include "core/analysis/audit/audit.h"

static inline const char *td_audit_name(const struct td_audit *audit, const struct td_audit_item *item)
{
    return td_datum(audit->dump, item->id)->series->node;
}

/* Appends the first `length` bytes of a path, with * for each of its first `most` parts that are a number or end in
 * an underscore and one. Returns how many it replaced. */
size_t td_hide_numbers(const char *path, size_t length, size_t most, struct td_buffer *out);
void td_audit_add_up(struct td_audit *audit);
bool td_audit_judge(struct td_audit *audit, struct td_error *err);
