/* A node's attributes, as the dump's reader spells them. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/dump/graph.h"
#include "core/tensor/dtype.h"

struct td_dump;

enum { TD_LONGEST_ATTRIBUTE = 64 << 10 }; /* bytes of text; a reader cuts a longer value and says so */

struct td_attribute {
    char *key, *value; /* the value is one line */
};

struct td_attributes {
    /* Appends one stored element. The caller sets it, since numbers are spelled outside the core. */
    void (*write_number)(struct td_buffer *out, const struct td_dtype *dtype, const void *element);
    TD_LIST(struct td_attribute) list;
};

/* Reads them from the graph's file, and sorts them by key. A format without attributes gives none. */
bool td_dump_attributes(struct td_dump *dump, const struct td_node *node, struct td_attributes *out,
                        struct td_error *err);
void td_attributes_free(struct td_attributes *attributes);
