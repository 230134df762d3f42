/* The checksummed blocks that every file of a recorded process consists of. */
#pragma once

#include "core/base/json_tree.h"
#include "core/dump/reader.h"

enum { TRACE_VERSION = 1, TRACE_FILE_HEAD = 12, TRACE_BLOCK_HEAD = 9 };

struct trace_block {
    char kind;
    uint64_t start; /* in the file; the payload comes TRACE_BLOCK_HEAD bytes later */
    const uint8_t *payload;
    size_t size;
};

/* How far a file has been read. Keep it between walks, and only new blocks are visited. A zeroed one is at the start.
 */
struct trace_mark {
    uint64_t offset;
    uint64_t retry_size; /* a cut was noted as damage, which no longer holds once the file has this size; or 0 */
    bool damaged;        /* some block so far was */
    bool broken;         /* damage hides where the next block starts, or what its positions are */
};

static inline bool trace_met_damage(const struct trace_mark *mark)
{
    return mark->damaged || mark->retry_size;
}

/* Takes in a whole block or none of it. False with a stop in `err` ends the walk; any other error is damage, whose
 * message need not name the file. */
typedef bool trace_block_visit(void *context, const struct trace_block *block, struct td_error *err);

struct trace_walk {
    struct td_dump *dump;
    struct td_bytes *file;
    struct trace_mark *mark;
    uint64_t end;    /* read no further; 0 for the end of the file */
    bool positional; /* a block counts on those before it, so damage ends the walk */
    trace_block_visit *visit;
    void *context;
};

/* Notes damage in the dump. It fails only if the work is stopped. */
bool td_trace_walk(const struct trace_walk *walk, struct td_error *err);
/* The format's version, or 0 if the file does not begin as a trace's files do. */
uint32_t td_trace_file_version(struct td_bytes *file);
/* Verifies the block that starts there, which may be large. Gives its kind and size, and no payload. */
bool td_trace_verify_block(struct td_bytes *file, uint64_t start, struct trace_block *block, struct td_error *err);

/* The object in a block, which the caller deletes. */
cJSON *td_trace_json(const struct trace_block *block, struct td_error *err);
/* The same for the block that starts there. */
cJSON *td_trace_json_at(struct td_bytes *file, uint64_t start, struct td_error *err);

/* False, and 0, unless `item` is a whole number that a uint32_t holds. */
bool td_trace_number(const cJSON *item, uint32_t *number);
/* The same for the first `count` items of an array. */
bool td_trace_numbers(const cJSON *array, uint32_t *numbers, size_t count);
/* The position of `word` among the space-separated `words`, or -1. */
int td_trace_choice(const char *word, const char *words);
