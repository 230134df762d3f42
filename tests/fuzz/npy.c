/* An .npy file, or an .npz archive of them. */
#include "core/readers/arrays/formats/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fuzz_is_zip(data, size)) {
        exercise_dump(fuzz_file("input.npz", data, size));
        return 0;
    }
    struct td_bytes *file = fuzz_bytes(data, size);
    struct td_file_contents contents = { 0 };
    struct td_error err;
    if (td_npy_list(file, &contents, &err))
        exercise_contents(&contents, file);
    td_contents_free(&contents);
    td_bytes_unref(file);
    return 0;
}
