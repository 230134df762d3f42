/* Parsing the names of tensor files and of device folders. */
#include "core/readers/tensorflow/v1/names.h"

#include "core/base/text.h"

/* Only the plain spelling counts, because the name is later put together again from its numbers. */
static bool parse_number(const char *from, const char *to, uint64_t highest, uint64_t *out)
{
    return (*from != '0' || to == from + 1) && td_parse_unsigned(from, to - from, out) && *out <= highest;
}

bool td_parse_file_name(const char *name, struct td_file_name *out)
{
    const char *end = name + strlen(name), *underscore[3] = { 0 };
    for (size_t i = 0; i < TD_COUNT(underscore); i++) /* from the right, as node names hold underscores */
        if (!(underscore[i] = memrchr(name, '_', (i ? underscore[i - 1] : end) - name)))
            return false;
    const char *dash = strchr(underscore[0], '-');
    size_t op_length = underscore[0] - underscore[1] - 1;
    uint64_t slot, time;
    out->repeat = 0;
    if (underscore[2] == name || !td_starts(underscore[1], "_Debug") || op_length >= sizeof out->debug_op ||
        !parse_number(underscore[2] + 1, underscore[1], INT32_MAX, &slot) ||
        !parse_number(underscore[0] + 1, dash ? dash : end, INT64_MAX, &time) ||
        (dash && !(parse_number(dash + 1, end, UINT64_MAX, &out->repeat) && out->repeat)))
        return false;
    out->node_length = underscore[2] - name;
    out->slot = (uint32_t)slot;
    out->time = (int64_t)time;
    memcpy(out->debug_op, underscore[1] + 1, op_length);
    out->debug_op[op_length] = '\0';
    return true;
}

char *td_device_from_folder(const char *name)
{
    char *device = td_strdup(name + strlen(TD_DEVICE_PREFIX));
    for (char *part = device; *part;) {
        size_t length = strcspn(part, ",");
        char *first = memchr(part, '_', length), *last = memrchr(part, '_', length);
        if (first && td_starts(part, "device_"))
            *last = ':';
        if (first)
            *first = ':';
        part += length;
        if (*part)
            *part++ = '/';
    }
    return device;
}
