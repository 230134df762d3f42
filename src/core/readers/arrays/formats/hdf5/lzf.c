/* An LZF stream is runs of literal bytes, and copies of what came before. */
#include "core/readers/arrays/formats/hdf5/lzf.h"

#include "core/readers/arrays/formats/hdf5/library.h"

enum { FILTER_ID = 32000, CLASS_VERSION = 1, CHUNK_BYTES_AT = 2 /* among the filter's settings */ };
enum { LONGEST_LITERALS = 32, LONG_COPY = 7 };

/* Returns the bytes that it made, or 0 if the stream is corrupt. */
static size_t decompress(const uint8_t *in, const uint8_t *end, uint8_t *out, size_t room)
{
    size_t made = 0;
    while (end - in >= 2) {
        size_t control = *in++, length = control >> 5;
        if (control < LONGEST_LITERALS) {
            if (control >= (size_t)(end - in) || control >= room - made)
                return 0;
            memcpy(out + made, in, control + 1);
            in += control + 1;
            made += control + 1;
            continue;
        }
        length += 2 + (length == LONG_COPY ? *in++ : 0);
        size_t distance = in < end ? ((control & 31) << 8 | *in++) + 1 : SIZE_MAX;
        if (distance > made || length > room - made)
            return 0;
        for (; length--; made++) /* the two ranges may overlap */
            out[made] = out[made - distance];
    }
    return in == end ? made : 0;
}

/* Replaces the library's buffer by a decoded one. */
static size_t filter(unsigned flags, size_t setting_count, const unsigned *settings, size_t size, size_t *room,
                     void **buffer)
{
    size_t chunk_bytes = setting_count > CHUNK_BYTES_AT ? settings[CHUNK_BYTES_AT] : 0;
    uint8_t *decoded = td_malloc(chunk_bytes);
    size_t made = decompress(*buffer, (uint8_t *)*buffer + size, decoded, chunk_bytes);
    free(*buffer);
    *buffer = decoded;
    *room = chunk_bytes;
    return made == chunk_bytes ? made : 0;
}

void td_hdf5_register_lzf(void)
{
    static const struct {
        int version, id;
        unsigned encodes, decodes;
        const char *name;
        void *can_apply, *set_local;
        __typeof__(filter) *filter;
    } class = { CLASS_VERSION, FILTER_ID, false, true, "lzf", .filter = filter };
    td_h5.H5Zregister(&class);
}
