/* An error is one line that names the thing and the cause. Functions that fill one return false or NULL. */
#pragma once

#include "core/base/alloc.h"

enum td_error_kind {
    TD_FAILED,
    TD_CUT,       /* the file ends early, which is no fault while it is being written */
    TD_CANCELLED, /* see td_job_poll() */
    TD_NOT_READY, /* see td_set_nonblocking_reads() */
};

struct td_error {
    enum td_error_kind kind;
    char message[1536]; /* may hold raw bytes from a dump: escape it before it is shown */
};

TD_PRINTF(3) void td_error_set(struct td_error *err, enum td_error_kind kind, const char *format, ...);
/* Appends the text of errno. */
TD_PRINTF(2) void td_error_set_errno(struct td_error *err, const char *format, ...);
/* Puts "prefix: " before the message, unless the work was merely stopped. */
TD_PRINTF(2) void td_error_prefix(struct td_error *err, const char *format, ...);
TD_PRINTF(2) void td_error_append(struct td_error *err, const char *format, ...);

static inline bool td_false(void)
{
    return false;
}

/* For `return td_fail(err, ...)`. Macros, so that static analysis sees the result. */
#define td_fail(err, ...) (td_error_set(err, TD_FAILED, __VA_ARGS__), td_false())
#define td_fail_as(err, kind, ...) (td_error_set(err, kind, __VA_ARGS__), td_false())
#define td_fail_errno(err, ...) (td_error_set_errno(err, __VA_ARGS__), td_false())
#define td_fail_in(err, ...) (td_error_prefix(err, __VA_ARGS__), td_false())
#define td_fail_null(err, ...) (td_error_set(err, TD_FAILED, __VA_ARGS__), NULL)

/* True if the work was stopped, and nothing is wrong with the data. */
static inline bool td_error_is_stop(const struct td_error *err)
{
    return err->kind == TD_CANCELLED || err->kind == TD_NOT_READY;
}
