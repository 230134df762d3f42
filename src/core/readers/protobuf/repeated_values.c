/* One walk over the values leaves bookmarks, and a read walks on from the nearest. */
#include "core/readers/protobuf/repeated_values.h"

#include <inttypes.h>

enum { MIN_BOOKMARK_SPACING = 32, MAX_BOOKMARKS = 1 << 16 };

struct bookmark {
    uint64_t at;
    uint64_t string_bytes; /* in all strings before this one, where the lengths come first */
};

struct repeated_values {
    struct td_source base;
    struct td_bytes *bytes;
    enum td_repeated_values layout;
    size_t element_size;
    uint64_t end, spacing, strings_at;
    TD_LIST(struct bookmark) bookmarks; /* of every `spacing`th value */
};

struct cursor {
    struct td_wire wire;
    uint64_t string_bytes;
    uint64_t value, string_at; /* of the value just passed; a string's value is its length */
};

static void advance(const struct repeated_values *self, struct cursor *cursor)
{
    struct td_field field = { 0 };
    if (self->layout == TD_STRING_FIELDS) {
        td_wire_next(&cursor->wire, &field);
        cursor->value = field.body.end - field.body.at;
        cursor->string_at = field.body.at;
        return;
    }
    cursor->value = td_wire_varint(&cursor->wire);
    cursor->string_at = self->strings_at + cursor->string_bytes;
    if (self->layout != TD_VARINTS)
        cursor->string_bytes += TD_MIN(cursor->value, self->end + 1 - TD_MIN(cursor->string_bytes, self->end + 1));
}

static struct cursor seek(const struct repeated_values *self, struct td_window *window, uint64_t index)
{
    struct bookmark bookmark = self->bookmarks.items[index / self->spacing];
    struct cursor cursor = { { window, bookmark.at, self->end }, bookmark.string_bytes };
    for (uint64_t i = index % self->spacing; i > 0; i--)
        advance(self, &cursor);
    return cursor;
}

static bool read_numbers(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct repeated_values *self = (struct repeated_values *)source;
    struct td_window window = { .bytes = self->bytes, .err = err };
    struct cursor cursor = seek(self, &window, first);
    for (size_t i = 0; i < count; i++) {
        advance(self, &cursor);
        memcpy((char *)out + i * self->element_size, &cursor.value, self->element_size);
    }
    return td_window_close(&window);
}

static bool read_string(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                        struct td_error *err)
{
    const struct repeated_values *self = (struct repeated_values *)source;
    struct td_window window = { .bytes = self->bytes, .err = err };
    struct cursor cursor = seek(self, &window, index);
    advance(self, &cursor);
    size_t length = TD_MIN(TD_MIN(cursor.value, limit), self->end);
    td_window_read(&window, cursor.string_at, td_buffer_extend(out, length), length);
    return td_window_close(&window);
}

static void destroy_values(struct td_source *source)
{
    struct repeated_values *self = (struct repeated_values *)source;
    td_bytes_unref(self->bytes);
    free(self->bookmarks.items);
}

struct td_source *td_source_repeated_values(struct td_wire range, enum td_repeated_values layout,
                                            const struct td_dtype *dtype, uint64_t count)
{
    struct repeated_values *self = TD_NEW(struct repeated_values, .bytes = td_bytes_ref(range.window->bytes),
                                          .layout = layout, .element_size = dtype->size, .end = range.end);
    self->base = (struct td_source){ .read = read_numbers, .read_string = read_string, .destroy = destroy_values };
    self->spacing = TD_MAX(MIN_BOOKMARK_SPACING, count / MAX_BOOKMARKS);
    struct cursor cursor = { range };
    uint64_t found = 0;
    for (; found < count && cursor.wire.at < range.end && !range.window->failed; found++) {
        if (found % self->spacing == 0)
            TD_PUSH(self->bookmarks, (struct bookmark){ cursor.wire.at, cursor.string_bytes });
        advance(self, &cursor);
    }
    self->strings_at = cursor.wire.at + (layout == TD_LENGTHS_CHECKSUM_STRINGS ? sizeof(uint32_t) : 0);
    if (found != count || self->strings_at + cursor.string_bytes != range.end)
        td_window_fail(range.window, "corrupt: a tensor's data is not the %" PRIu64 " values of its shape", count);
    if (!range.window->failed)
        return &self->base;
    td_source_unref(&self->base);
    return NULL;
}
