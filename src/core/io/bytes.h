/* Bytes that can be read at any offset, from any thread: a file, memory, or a deflated stream. */
#pragma once

#include "core/base/error.h"

#include <pthread.h>

struct td_bytes {
    td_refs refs;
    uint64_t size;
    uint64_t stamp;        /* of a file: its td_file_stamp() when it was opened */
    char *path;            /* for messages */
    const uint8_t *memory; /* all of the bytes, if they are held */
    bool sequential;       /* reading out of order is slow, so use one thread */
    bool (*read)(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err);
    void (*destroy)(struct td_bytes *bytes);
};

/* Refuses anything but a regular file, so a FIFO never blocks. A small file is read at once and closed. */
struct td_bytes *td_bytes_open(const char *path, struct td_error *err);
/* The same, but reuses `*kept` if that is this file and had `size` bytes when it was opened; else replaces it.
 * `lock` guards `*kept`. */
struct td_bytes *td_bytes_open_kept(struct td_bytes **kept, pthread_mutex_t *lock, const char *path, uint64_t size,
                                    struct td_error *err);
/* A number that changes when a file or a folder's list of entries is written or replaced; 0 if it is not there. */
uint64_t td_file_stamp(const char *path);
/* Takes `memory`, which came from malloc. */
struct td_bytes *td_bytes_adopt(const char *path, void *memory, size_t size);
/* The `size` bytes that the raw deflate stream in `packed` at [offset, offset + packed_size) holds. */
struct td_bytes *td_bytes_inflate(struct td_bytes *packed, uint64_t offset, uint64_t packed_size, uint64_t size,
                                  uint32_t crc);
/* The same bytes as `stored`, whose CRC-32 is `crc`. Once all of [offset, offset + length) has been read, the rest is
 * too, and if the checksum is wrong that read fails, and each after it. */
struct td_bytes *td_bytes_checked(struct td_bytes *stored, uint32_t crc, uint64_t offset, uint64_t length);
typedef uint32_t td_crc_function(uint32_t crc, const void *bytes, size_t length);
/* The same for a CRC-32C, which `crc32c` computes. */
struct td_bytes *td_bytes_checked_crc32c(struct td_bytes *stored, td_crc_function *crc32c, uint32_t crc,
                                         uint64_t offset, uint64_t length);
/* Reads all the bytes now, and fails unless `crc` is their CRC-32. */
bool td_bytes_verify(struct td_bytes *bytes, uint32_t crc, struct td_error *err);
/* A byte for each character of UTF-8 `text`, which is read through once to count them. */
struct td_bytes *td_bytes_latin1(struct td_bytes *text, struct td_error *err);
struct td_bytes *td_bytes_ref(struct td_bytes *bytes);
void td_bytes_unref(struct td_bytes *bytes);

/* A TD_CUT error unless the range lies inside. */
bool td_bytes_holds(const struct td_bytes *bytes, uint64_t offset, uint64_t length, struct td_error *err);
/* All `length` bytes or an error that names the file. */
bool td_bytes_read(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err);
/* The range in a new block, with a NUL after it. Refuses more than TD_MAX_HEADER. */
char *td_bytes_load(struct td_bytes *bytes, uint64_t offset, uint64_t length, struct td_error *err);
/* The same for all of a file. `size` may be NULL. */
char *td_file_load(const char *path, size_t *size, struct td_error *err);
/* The same for a file that a user wrote, which may hold no NUL. */
char *td_file_load_text(const char *path, struct td_error *err);

/* A movable view for parsers that take a byte at a time. Set `bytes` and `err`, and zero the rest. */
struct td_window {
    struct td_bytes *bytes;
    struct td_error *err;
    bool failed; /* sticky: `err` has the first fault, and bytes read as 0 from then on */
    const uint8_t *data;
    uint64_t start, length;
    uint8_t *storage; /* made on the first miss */
};

uint8_t td_window_miss(struct td_window *window, uint64_t at);

static inline uint8_t td_window_byte(struct td_window *window, uint64_t at)
{
    return at - window->start < window->length ? window->data[at - window->start] : td_window_miss(window, at);
}

/* The bytes [at, at + length), or NULL unless the window holds them all. They last until a read outside it. */
static inline const uint8_t *td_window_view(const struct td_window *window, uint64_t at, uint64_t length)
{
    uint64_t inside = at - window->start;
    return inside < window->length && length <= window->length - inside ? window->data + inside : NULL;
}

bool td_window_read(struct td_window *window, uint64_t at, void *out, size_t length);
/* Records "path: cause" unless there is a fault already. Returns false. */
TD_PRINTF(2) bool td_window_fail(struct td_window *window, const char *format, ...);
/* Returns whether all went well. */
bool td_window_close(struct td_window *window);
