/* What tells one call of an op from another, in a form that two versions of a program share. */
#pragma once

#include "core/dump/timeline.h"

/* From the strictest. None holds a line's number or a file's path. */
enum td_call_key {
    TD_KEY_STACK,  /* the next, and the text of each line on the stack */
    TD_KEY_LINE,   /* the next, and the text of the innermost line */
    TD_KEY_MODULE, /* the next, and the module */
    TD_KEY_OP,     /* the op, its output and the phase */
    TD_CALL_KEYS,
};

/* A cache for one dump. A zeroed one is empty. */
struct td_call_keys {
    struct td_map stacks, files;
};

void td_call_keys_of(struct td_call_keys *cache, const struct td_timeline *timeline, td_id id,
                     uint64_t keys[TD_CALL_KEYS]);
void td_call_keys_free(struct td_call_keys *cache);
/* Whether the op only copies its operand, perhaps to another dtype or device. */
bool td_is_copy(struct td_dump *dump, td_id id);

enum { TD_GLIMPSE_BUCKETS = 16 };

/* Enough of a call's output to tell whether another's is close. */
struct td_glimpse {
    uint64_t size;
    float min, max, mean, std;
    bool known;
    float sketch[TD_GLIMPSE_BUCKETS];
};

struct td_glimpse td_glimpse_of(struct td_dump *dump, td_id id);
/* Whether the values could be the same in another order. */
bool td_glimpses_share_figures(const struct td_glimpse *a, const struct td_glimpse *b);
/* About their relative L2 error; infinite if they cannot be compared. */
float td_glimpse_distance(const struct td_glimpse *a, const struct td_glimpse *b);
