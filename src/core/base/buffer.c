#include "core/base/buffer.h"

#include <stdio.h>

void td_buffer_fill(struct td_buffer *buffer, char byte, size_t count)
{
    memset(td_buffer_extend(buffer, count), byte, count);
}

void td_buffer_vprintf(struct td_buffer *buffer, const char *format, va_list args)
{
    char small[256];
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(small, sizeof small, format, args);
    if (length < 0)
        td_out_of_memory();
    if ((size_t)length < sizeof small)
        td_buffer_add(buffer, small, length);
    else
        vsnprintf(td_buffer_extend(buffer, length), (size_t)length + 1, format, again);
    va_end(again);
}

void td_buffer_printf(struct td_buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(buffer, format, args);
    va_end(args);
}

void td_buffer_truncate(struct td_buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void td_buffer_splice(struct td_buffer *buffer, size_t at, size_t removed, const char *bytes, size_t length)
{
    size_t tail = buffer->length - at - removed;
    td_buffer_extend(buffer, length);
    memmove(buffer->data + at + length, buffer->data + at + removed, tail);
    memcpy(buffer->data + at, bytes, length);
    td_buffer_truncate(buffer, at + length + tail);
}

char *td_buffer_take(struct td_buffer *buffer)
{
    char *text = buffer->data ? buffer->data : td_strdup("");
    *buffer = (struct td_buffer){ 0 };
    return text;
}

void td_buffer_free(struct td_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct td_buffer){ 0 };
}
