#include "core/io/bytes.h"

#include "core/base/buffer.h"
#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/base/map.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALL_FILE = 8192, WINDOW_SIZE = 4096, READ_NO_WAIT = 8 /* Linux's RWF_NOWAIT */ };

struct file {
    struct td_bytes base;
    int fd;
};

/* Reads only what the page cache holds, where the system can tell. */
static ssize_t read_without_waiting(int fd, void *out, size_t length, uint64_t offset)
{
#if defined SYS_preadv2 && defined __LP64__
    ssize_t got = syscall(SYS_preadv2, fd, &(struct iovec){ out, length }, 1, offset, 0, READ_NO_WAIT);
    if (got > 0 || (got < 0 && errno == EAGAIN))
        return got;
#endif
    return pread(fd, out, length, (off_t)offset);
}

static bool read_file(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    int fd = ((struct file *)bytes)->fd;
    for (char *at = out; length;) {
        ssize_t got = td_reads_are_nonblocking() ? read_without_waiting(fd, at, length, offset)
                                                 : pread(fd, at, length, (off_t)offset);
        if (got == 0)
            return td_fail_as(err, TD_CUT, "%s: the file shrank while it was being read", bytes->path);
        if (got < 0 && errno == EAGAIN && td_reads_are_nonblocking())
            return td_fail_as(err, TD_NOT_READY, "not ready");
        if (got < 0 && errno != EINTR)
            return td_fail_errno(err, "%s", bytes->path);
        got = TD_MAX(got, 0);
        at += got;
        offset += got;
        length -= got;
    }
    return true;
}

static void close_file(struct td_bytes *bytes)
{
    close(((struct file *)bytes)->fd);
}

static void free_memory(struct td_bytes *bytes)
{
    free((void *)bytes->memory);
}

struct td_bytes *td_bytes_adopt(const char *path, void *memory, size_t size)
{
    return TD_NEW(struct td_bytes, .size = size, .path = td_strdup(path), .memory = memory, .destroy = free_memory);
}

/* The change time counts too, since a copy may keep the other. */
static uint64_t stamp_of(const struct stat *status)
{
    uint64_t parts[] = { status->st_ino,          status->st_size,        status->st_mtim.tv_sec,
                         status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
    return td_hash(parts, sizeof parts, 0) | 1;
}

uint64_t td_file_stamp(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? stamp_of(&status) : 0;
}

struct td_bytes *td_bytes_open(const char *path, struct td_error *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    bool ok = (fd >= 0 && fstat(fd, &status) == 0) || td_fail_errno(err, "%s", path);
    if (!ok || !(S_ISREG(status.st_mode) || td_fail(err, "%s: not a regular file", path))) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct file *file = TD_NEW(struct file, .base = { .size = status.st_size, .path = td_strdup(path) }, .fd = fd);
    file->base.stamp = stamp_of(&status);
    file->base.read = read_file;
    file->base.destroy = close_file;
    if (status.st_size > SMALL_FILE)
        return &file->base;
    void *memory = td_malloc(status.st_size);
    ok = read_file(&file->base, 0, memory, status.st_size, err);
    close(fd);
    file->base.memory = memory;
    file->base.destroy = free_memory;
    if (ok)
        return &file->base;
    td_bytes_unref(&file->base);
    return NULL;
}

struct td_bytes *td_bytes_open_kept(struct td_bytes **kept, pthread_mutex_t *lock, const char *path, uint64_t size,
                                    struct td_error *err)
{
    pthread_mutex_lock(lock);
    struct td_bytes *file =
        *kept && (*kept)->size >= size && td_equal((*kept)->path, path) ? td_bytes_ref(*kept) : NULL;
    pthread_mutex_unlock(lock);
    if (file || !(file = td_bytes_open(path, err)))
        return file;
    pthread_mutex_lock(lock);
    struct td_bytes *replaced = *kept;
    *kept = td_bytes_ref(file);
    pthread_mutex_unlock(lock);
    td_bytes_unref(replaced);
    return file;
}

struct td_bytes *td_bytes_ref(struct td_bytes *bytes)
{
    td_refs_add(&bytes->refs);
    return bytes;
}

void td_bytes_unref(struct td_bytes *bytes)
{
    if (!bytes || !td_refs_drop(&bytes->refs))
        return;
    bytes->destroy(bytes);
    free(bytes->path);
    free(bytes);
}

bool td_bytes_holds(const struct td_bytes *bytes, uint64_t offset, uint64_t length, struct td_error *err)
{
    uint64_t end;
    if (__builtin_add_overflow(offset, length, &end))
        end = UINT64_MAX;
    return end <= bytes->size ||
           td_fail_as(err, TD_CUT, "%s: cut short: it ends at byte %" PRIu64 ", and should reach %" PRIu64, bytes->path,
                      bytes->size, end);
}

bool td_bytes_read(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    if (!td_bytes_holds(bytes, offset, length, err))
        return false;
    if (!bytes->memory)
        return bytes->read(bytes, offset, out, length, err);
    if (length)
        memcpy(out, bytes->memory + offset, length);
    return true;
}

char *td_bytes_load(struct td_bytes *bytes, uint64_t offset, uint64_t length, struct td_error *err)
{
    if (!td_bytes_holds(bytes, offset, length, err))
        return NULL;
    if (length > TD_MAX_HEADER)
        return td_fail_null(err, "%s: a header of %" PRIu64 " bytes is past the limit of %d MiB", bytes->path, length,
                            TD_MAX_HEADER >> 20);
    char *block = td_malloc(length + 1);
    block[length] = '\0';
    if (td_bytes_read(bytes, offset, block, length, err))
        return block;
    free(block);
    return NULL;
}

char *td_file_load(const char *path, size_t *size, struct td_error *err)
{
    struct td_bytes *file = td_bytes_open(path, err);
    char *block = file ? td_bytes_load(file, 0, file->size, err) : NULL;
    if (size)
        *size = block ? file->size : 0;
    td_bytes_unref(file);
    return block;
}

char *td_file_load_text(const char *path, struct td_error *err)
{
    size_t size;
    char *text = td_file_load(path, &size, err);
    if (!text || strlen(text) == size)
        return text;
    free(text);
    return td_fail_null(err, "%s: not UTF-8 text", path);
}

uint8_t td_window_miss(struct td_window *window, uint64_t at)
{
    struct td_bytes *bytes = window->bytes;
    window->length = 0;
    window->failed = window->failed || !td_bytes_holds(bytes, at, 1, window->err);
    if (window->failed)
        return 0;
    if (bytes->memory) {
        window->data = bytes->memory;
        window->start = 0;
        window->length = bytes->size;
        return bytes->memory[at];
    }
    size_t length = TD_MIN(WINDOW_SIZE, bytes->size - at);
    if (!window->storage)
        window->storage = td_malloc(WINDOW_SIZE);
    window->failed = !td_job_poll(window->err) || !td_bytes_read(bytes, at, window->storage, length, window->err);
    if (window->failed)
        return 0;
    window->data = window->storage;
    window->start = at;
    window->length = length;
    return *window->storage;
}

bool td_window_read(struct td_window *window, uint64_t at, void *out, size_t length)
{
    const uint8_t *held = td_window_view(window, at, length);
    if (held)
        memcpy(out, held, length);
    else if (!window->failed)
        window->failed = !td_bytes_read(window->bytes, at, out, length, window->err);
    return !window->failed;
}

bool td_window_fail(struct td_window *window, const char *format, ...)
{
    if (window->failed)
        return false;
    struct td_buffer cause = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&cause, format, args);
    va_end(args);
    td_error_set(window->err, TD_FAILED, "%s: %s", window->bytes->path, td_buffer_text(&cause));
    td_buffer_free(&cause);
    window->failed = true;
    return false;
}

bool td_window_close(struct td_window *window)
{
    free(window->storage);
    return !window->failed;
}
