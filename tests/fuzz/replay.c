/* Stands in for libFuzzer: runs a target once on each file named, and on each file in each folder named. */
#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>

static size_t replayed;

static int replay(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    if (kind != FTW_F)
        return 0;
    struct td_error err;
    struct td_bytes *file = td_bytes_open(path, &err);
    char *data = file ? td_bytes_load(file, 0, file->size, &err) : NULL;
    fprintf(stderr, "%s\n", data ? path : err.message);
    int failed = !data || LLVMFuzzerTestOneInput((const uint8_t *)data, file->size);
    free(data);
    td_bytes_unref(file);
    replayed++;
    return failed;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (nftw(argv[i], replay, 16, 0) != 0) {
            fprintf(stderr, "cannot replay %s\n", argv[i]);
            return 1;
        }
    }
    return !replayed;
}
