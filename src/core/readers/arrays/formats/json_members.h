/* Large JSON objects, a member at a time, since cJSON's tree of one takes many times the memory of its text.
 * Errors do not name the file. */
#pragma once

#include "core/base/error.h"
#include "core/base/json_tree.h"

/* A part of a text that ends in a NUL. */
struct td_json_span {
    const char *at, *end;
};

typedef bool td_json_visit(void *context, const char *key, struct td_json_span value, struct td_error *err);

/* Fails unless `object` is one object and blanks, or as soon as `visit` does. */
bool td_json_each_member(struct td_json_span object, td_json_visit *visit, void *context, struct td_error *err);
/* The tree of a value with few parts, or NULL. The caller deletes it. */
cJSON *td_json_parse_small(struct td_json_span value);
