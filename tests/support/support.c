#include "support/support.h"
#include "core/io/folder_tree.h"

#include "core/base/text.h"

#include <stdio.h>
#include <unistd.h>

uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return random_bits(state) % bound;
}

double random_unit(uint64_t *state)
{
    return (double)(random_bits(state) >> 11) * 0x1p-53;
}

int scratch_setup(void **state)
{
    *state = td_sprintf("%s/tensordbg-test-XXXXXX", td_or(getenv("TMPDIR"), "/tmp"));
    return !mkdtemp(*state);
}

int scratch_teardown(void **state)
{
    td_remove_tree(*state);
    int failed = access(*state, F_OK) == 0;
    free(*state);
    return failed;
}

void write_file(const char *folder, const char *name, const char *mode, const void *bytes, size_t length)
{
    char *path = td_sprintf("%s/%s", folder, name);
    td_make_parents(path, 0777);
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    assert_true(!length || fwrite(bytes, length, 1, file) == 1);
    assert_int_equal(fclose(file), 0);
    free(path);
}
