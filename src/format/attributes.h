/* A node's attributes, with their numbers spelled as everywhere else. */
#pragma once

#include "core/dump/attributes.h"

/* Fills `out`, which is zeroed. Release it with td_attributes_free(), after a failure too. */
bool td_node_attributes(struct td_dump *dump, const struct td_node *node, struct td_attributes *out,
                        struct td_error *err);
