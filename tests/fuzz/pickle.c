/* The pickle of a PyTorch checkpoint, with its own bytes as every storage; and a whole file: an archive,
 * a plain pickle or the old format. */
#include "core/readers/arrays/formats/pickle/checkpoint.h"
#include "fuzz.h"

static void walk_pickle(struct td_bytes *file)
{
    struct td_zip_member storage = { .name = "archive/data/0", .extent = td_plain_extent(0, file->size) };
    struct td_checkpoint checkpoint = { .file = file, .pickle_extent = storage.extent };
    struct td_file_contents contents = { 0 };
    struct td_error err;
    for (char key[] = "0"; *key <= '9'; ++*key)
        td_map_put(&checkpoint.storages, key, &storage);
    if (td_pickle_parse(file, &(uint64_t){ 0 }, &checkpoint.pickle, &err) &&
        td_checkpoint_walk(&checkpoint, "", &contents, &err))
        exercise_contents(&contents, file);
    td_contents_free(&contents);
    td_checkpoint_free(&checkpoint);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct td_bytes *file = fuzz_bytes(data, size);
    exercise_dump(fuzz_file("input.pt", data, size));
    if (!fuzz_is_zip(data, size))
        walk_pickle(file);
    td_bytes_unref(file);
    return 0;
}
