/* The .metadata of a torch.distributed.checkpoint, beside the data files of a sound one. */
#include "fuzz.h"

static void copy_data_file(const char *name)
{
    struct td_error err;
    char *path = td_sprintf(FIXTURES "/arrays/distributed/%s", name);
    struct td_bytes *file = td_bytes_open(path, &err);
    char *data = file ? td_bytes_load(file, 0, file->size, &err) : NULL;
    if (!data)
        abort();
    fuzz_file(name, data, file->size);
    free(data);
    td_bytes_unref(file);
    free(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool copied;
    if (!copied) {
        copy_data_file("__0_0.distcp");
        copy_data_file("__1_0.distcp");
        copied = true;
    }
    exercise_dump(fuzz_file(".metadata", data, size));
    return 0;
}
