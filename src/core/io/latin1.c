/* Bytes that are stored as UTF-8 text, one character each, as in a pickle of protocol 2. */
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/io/bytes.h"

enum { BLOCK = 16 << 10 };

struct latin1 {
    struct td_bytes base;
    struct td_bytes *text;
    TD_LIST(uint64_t) firsts; /* for each block of the text, how many characters start before it */
};

static bool continues_character(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Reads a block, and the byte after it, which may end its last character. Returns its length, or 0 on an error. */
static size_t read_block(struct td_bytes *text, uint64_t block, uint8_t out[BLOCK + 1], struct td_error *err)
{
    size_t length = TD_MIN(BLOCK + 1, text->size - block * BLOCK);
    out[TD_MIN(length, BLOCK)] = 0;
    return td_job_poll(err) && td_bytes_read(text, block * BLOCK, out, length, err) ? TD_MIN(length, BLOCK) : 0;
}

static bool read_latin1(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    const struct latin1 *self = (struct latin1 *)bytes;
    uint8_t text[BLOCK + 1], decoded[BLOCK];
    for (uint8_t *at = out; length;) {
        uint64_t block = TD_BISECT(i, 1, self->firsts.count, self->firsts.items[i] <= offset) - 1;
        size_t stored = read_block(self->text, block, text, err), count = 0,
               skipped = offset - self->firsts.items[block];
        if (!stored)
            return false;
        for (size_t i = 0; i < stored; i++) {
            decoded[count] = text[i] < 0x80 ? text[i] : text[i] << 6 | (text[i + 1] & 0x3f);
            count += !continues_character(text[i]);
        }
        if (count <= skipped)
            return td_fail(err, "%s: the file changed while it was being read", bytes->path);
        size_t taken = TD_MIN(length, count - skipped);
        memcpy(at, decoded + skipped, taken);
        at += taken;
        offset += taken;
        length -= taken;
    }
    return true;
}

static void destroy_latin1(struct td_bytes *bytes)
{
    struct latin1 *self = (struct latin1 *)bytes;
    td_bytes_unref(self->text);
    free(self->firsts.items);
}

struct td_bytes *td_bytes_latin1(struct td_bytes *text, struct td_error *err)
{
    struct latin1 *self = TD_NEW(struct latin1, .text = td_bytes_ref(text));
    self->base = (struct td_bytes){ .path = td_strdup(text->path), .sequential = text->sequential };
    self->base.read = read_latin1;
    self->base.destroy = destroy_latin1;
    for (uint64_t block = 0; block < TD_CEIL_DIV(text->size, BLOCK); block++) {
        uint8_t stored[BLOCK + 1];
        size_t length = read_block(text, block, stored, err), count = 0;
        if (!length) {
            td_bytes_unref(&self->base);
            return NULL;
        }
        for (size_t i = 0; i < length; i++)
            count += !continues_character(stored[i]);
        TD_PUSH(self->firsts, self->base.size);
        self->base.size += count;
    }
    return &self->base;
}
