/* Python's pickles, protocols 2 to 5, read as data. A call is noted with its arguments and never run. */
#pragma once

#include "core/base/buffer.h"
#include "core/readers/arrays/stored_file.h"

enum td_py_kind {
    TD_PY_NONE,
    TD_PY_BOOL,
    TD_PY_INT,
    TD_PY_FLOAT,
    TD_PY_TEXT,
    TD_PY_GLOBAL, /* `head` is the text of its module, `tail` that of its name */
    TD_PY_OPAQUE, /* such as an integer past 64 bits */
    /* Those below may hold tensors. */
    TD_PY_BYTES,
    TD_PY_PERSISTENT, /* `head` is the id of something that is stored outside the pickle */
    TD_PY_TUPLE,
    /* Those below can be given items and a state. */
    TD_PY_LIST, /* or a set */
    TD_PY_DICT,
    TD_PY_CALL,     /* `head` would be called with the tuple `tail` */
    TD_PY_INSTANCE, /* the class `head` would be made from the tuple `tail` */
};

/* Values refer to one another by number, and may do so in cycles. Value 0 is None, and stands for what is missing. */
typedef uint32_t td_py;

struct td_py_value {
    uint8_t kind;
    bool keyed;    /* its items are keys and values in turn */
    uint8_t marks; /* for whoever walks the values */
    td_py state;
    uint32_t first, last; /* the cells of its items, or 0 */
    union {
        int64_t integer;
        double real;
        struct {
            uint32_t at, length; /* of what is kept of text or bytes, in the pickle's `strings` */
        };
        struct {
            td_py head, tail;
        };
    };
};

struct td_py_cell {
    td_py item;
    uint32_t next;
};

struct td_pickle {
    struct td_buffer strings; /* for each, its offset and length in 8 bytes each, then its first bytes and a NUL */
    TD_LIST(struct td_py_value) values;
    TD_LIST(struct td_py_cell) cells; /* cell 0 holds None and leads to itself */
    td_py root;
};

/* Fills a zeroed `pickle` from the one at `*at`, and moves past that. It must be freed after a failure too.
 * Long strings stay on disk, so memory depends only on the number of values. */
bool td_pickle_parse(struct td_bytes *bytes, uint64_t *at, struct td_pickle *pickle, struct td_error *err);
void td_pickle_free(struct td_pickle *pickle);

static inline struct td_py_value *td_py_at(const struct td_pickle *pickle, td_py value)
{
    return &pickle->values.items[value];
}

/* Takes the item of `*cell`, which starts as a value's `first`, and steps on. Past the end items are None. */
static inline td_py td_py_next(const struct td_pickle *pickle, uint32_t *cell)
{
    struct td_py_cell taken = pickle->cells.items[*cell];
    *cell = taken.next;
    return taken.item;
}

td_py td_py_item(const struct td_pickle *pickle, td_py sequence, size_t index);
/* An argument of a call or an instance. None for anything else. */
td_py td_py_argument(const struct td_pickle *pickle, td_py call, size_t index);
/* The value under a text key, among a dict's first few hundred. */
td_py td_py_get(const struct td_pickle *pickle, td_py dict, const char *key);

/* False unless it is an integer that is not negative. */
bool td_py_count(const struct td_pickle *pickle, td_py value, uint64_t *count);
/* Text, cut just past the limit on names. Empty for anything else. */
const char *td_py_text(const struct td_pickle *pickle, td_py value);
/* Where the value's bytes lie in what was parsed. False if it is not bytes in any protocol's spelling. */
bool td_py_payload(const struct td_pickle *pickle, td_py value, struct td_payload *payload);
/* Appends those bytes if they are few, and else the first of them. */
void td_py_short_bytes(const struct td_pickle *pickle, td_py value, struct td_buffer *out);

struct td_py_word {
    char text[96];
};
/* Short text as a string, and a global as "module.name". Empty for anything else. */
struct td_py_word td_py_word(const struct td_pickle *pickle, td_py value);
/* The global that a call or an instance would come from. Empty for anything else. */
struct td_py_word td_py_maker(const struct td_pickle *pickle, td_py value);
