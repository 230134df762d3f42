/* Buffered writing, to a descriptor or to a file that ends up whole or absent. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct td_output {
    struct td_buffer pending; /* writers append here, and call td_output_drain() now and then */
    int fd;
    int failure;       /* errno of the first failed write; later writes are dropped */
    char *path, *part; /* the file to be, and the temporary beside it; NULL for a plain descriptor */
};

/* Starts a file at `path`. Devices and pipes, which cannot be replaced, are written directly. */
bool td_output_create(struct td_output *output, const char *path, struct td_error *err);
/* Writes what is pending once it is worth a system call. False after a failure or a cancel. */
bool td_output_drain(struct td_output *output, struct td_error *err);
bool td_output_flush(struct td_output *output, struct td_error *err);
/* Puts a created file in place if `ok`, else removes it. Returns whether it is in place. */
bool td_output_finish(struct td_output *output, bool ok, struct td_error *err);

/* Removes the temporaries of all files that are being written, for a program about to die. Safe in a signal handler. */
void td_output_abandon_all(void);

/* `path` made absolute with links resolved, whether or not its last part exists. NULL with errno set. */
char *td_resolve_path(const char *path);
