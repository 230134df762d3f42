/* Reading the values in a tree that cJSON has parsed. Any item may be NULL. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

static inline const cJSON *td_json_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* NULL unless the member is a string. */
static inline const char *td_json_member_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(td_json_member(object, key));
}

static inline bool td_json_member_is_true(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(td_json_member(object, key));
}

/* False, and 0, unless `item` is a whole number that is not negative and that a double holds exactly. */
bool td_json_count(const cJSON *item, uint64_t *count);
/* The same for each item of an array, which may have at most `most`. */
bool td_json_counts(const cJSON *array, size_t most, uint64_t *counts, size_t *length);
