#include "core/base/json_tree.h"

bool td_json_count(const cJSON *item, uint64_t *count)
{
    double value = cJSON_GetNumberValue(item);
    bool fits = value >= 0 && value < 0x1p53 && value == (double)(uint64_t)value;
    *count = fits ? (uint64_t)value : 0;
    return fits;
}

bool td_json_counts(const cJSON *array, size_t most, uint64_t *counts, size_t *length)
{
    *length = 0;
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next)
        if (*length == most || !td_json_count(item, &counts[(*length)++]))
            return false;
    return cJSON_IsArray(array);
}
