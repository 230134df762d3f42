/* The names of a tfdbg dump's files and device folders. */
#include "core/readers/tensorflow/v1/names.h"
#include "fuzz.h"

#include <inttypes.h>

/* The reader keeps only the parts of a name, and must find the file again from those. */
static void check_round_trip(const char *name, const struct td_file_name *parts)
{
    struct td_buffer again = { 0 };
    td_buffer_printf(&again, "%.*s_%" PRIu32 "_%s_%" PRId64, (int)parts->node_length, name, parts->slot,
                     parts->debug_op, parts->time);
    if (parts->repeat)
        td_buffer_printf(&again, "-%" PRIu64, parts->repeat);
    if (!td_equal(again.data, name))
        abort();
    td_buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct td_file_name parts;
    char *name = td_strndup((const char *)data, size);
    if (td_parse_file_name(name, &parts))
        check_round_trip(name, &parts);
    if (td_starts(name, TD_DEVICE_PREFIX))
        free(td_device_from_folder(name));
    free(name);
    return 0;
}
