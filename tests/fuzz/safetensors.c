/* A safetensors file. It is read as it is, and again with the length of its header put right. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_dump(fuzz_file("input.safetensors", data, size));
    uint64_t length;
    const uint8_t *last_brace = size > sizeof length ? memrchr(data + sizeof length, '}', size - sizeof length) : NULL;
    if (!last_brace)
        return 0;
    length = last_brace + 1 - (data + sizeof length);
    if (length == td_load_le(data, sizeof length))
        return 0;
    uint8_t *mended = td_memdup(data, size);
    memcpy(mended, &length, sizeof length);
    exercise_dump(fuzz_file("input.safetensors", mended, size));
    free(mended);
    return 0;
}
