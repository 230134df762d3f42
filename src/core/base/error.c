#include "core/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* An overlong message loses its middle: the start names the thing and the end gives the cause. */
static void store(struct td_error *err, const char *before, const char *format, va_list args, const char *after)
{
    char *middle;
    if (vasprintf(&middle, format, args) < 0)
        td_out_of_memory();
    char *whole = td_sprintf("%s%s%s", before, middle, after);
    size_t length = strlen(whole);
    int half = (int)sizeof err->message / 2 - 4;
    if (length < sizeof err->message)
        memcpy(err->message, whole, length + 1);
    else
        snprintf(err->message, sizeof err->message, "%.*s...%.*s", half, whole, half, whole + length - half);
    free(whole);
    free(middle);
}

#define STORE(before, after) \
    va_list args; \
    va_start(args, format); \
    store(err, before, format, args, after); \
    va_end(args)

void td_error_set(struct td_error *err, enum td_error_kind kind, const char *format, ...)
{
    err->kind = kind;
    STORE("", "");
}

void td_error_set_errno(struct td_error *err, const char *format, ...)
{
    char cause[128];
    snprintf(cause, sizeof cause, ": %s", strerror(errno));
    err->kind = TD_FAILED;
    STORE("", cause);
}

void td_error_prefix(struct td_error *err, const char *format, ...)
{
    if (td_error_is_stop(err))
        return;
    char *rest = td_sprintf(": %s", err->message);
    STORE("", rest);
    free(rest);
}

void td_error_append(struct td_error *err, const char *format, ...)
{
    STORE(err->message, "");
}
