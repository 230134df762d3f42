/* What one file holds, as far as its index tells. No values are read for it. */
#pragma once

#include "core/base/byte_order.h"
#include "core/base/map.h"
#include "core/dump/attributes.h"
#include "core/readers/arrays/array.h"

struct td_listed_array {
    char *name;                    /* empty for an array that the file does not name */
    const struct td_entry *layout; /* its key is the packed array */
    uint64_t offset, bytes;
    uint32_t crc;
    bool damaged, has_stored_values;
};

static inline struct td_packed_array td_listed_packed(const struct td_listed_array *array)
{
    return (struct td_packed_array){ array->layout->key, array->offset, array->crc };
}

/* Which shard holds a tensor. An index may name millions, so only hashes of the names are kept. */
struct td_shard_name {
    uint64_t hash;
    const void *shard;
};
typedef TD_LIST(struct td_shard_name) td_shard_names;

/* A parameter in an optimizer's param_groups. */
struct td_optimized {
    char *state; /* what the names of its state start with, such as "optimizer.state.3" */
    char *name;  /* NULL unless the optimizer was given names */
    bool starts_group;
};
typedef TD_LIST(struct td_optimized) td_optimized_list;
void td_optimized_free(td_optimized_list *list);

/* As a reader's `attributes` function, whose first argument it does not use. */
typedef bool td_attribute_reader(void *unused, const struct td_node *node, struct td_attributes *out,
                                 struct td_error *err);

/* A zeroed one is empty. */
struct td_file_contents {
    bool growing; /* set by the caller: the file may still be written to, so salvaging it is wasted work */
    bool cut, has_damaged;
    bool is_sorted;             /* so the order in which it was written is lost */
    bool is_refused;            /* it could not be listed, though it may well be sound */
    struct td_stored_file file; /* without its path */
    uint64_t memory;
    TD_LIST(struct td_listed_array) arrays;
    struct td_map layouts;
    struct td_map viewed; /* by the offset of a storage with a checksum, how much of it the small arrays so far take */
    td_parts parts;
    struct td_map part_numbers; /* by path */
    td_strings siblings;        /* the paths of the model's other files, which list tensors of their own */
    bool is_whole_model;        /* from its format's row, as is the next */
    bool is_marker;
    struct td_graph *graph; /* without a place; a node that has an array's name is that array's */
    td_attribute_reader *attributes;
    struct td_map shards;       /* only in an index: the number of tensors in each file that it names */
    td_shard_names shard_names; /* only in an index; each `shard` is an entry of `shards` */
    td_strings facts;           /* keys and values in turn */
    td_optimized_list optimized;
    char *damage, *warning; /* the first of each that belongs to no one array, without the file's name */
    /* Lists a file inside this one, of any format; it succeeds with nothing if that is no file of tensors. */
    bool (*list_nested)(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
    uint32_t depth, nested_files;
};

/* Checks the array against `file`, or against its part, and adds it, damaged or not. Fails, without naming the file, on
 * a cancel and once the list is too large: a small file can describe a great many arrays. */
bool td_contents_add(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                     struct td_array *array, struct td_error *err);
/* The same for a parser that keeps its faults in a window on the file. It does nothing after a fault. */
void td_contents_add_parsed(struct td_file_contents *contents, struct td_window *window, const char *name,
                            struct td_array *array);
/* Adds something of `size` bytes that may hold floats and is not read, so that no check passes over it. */
bool td_contents_add_unread(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                            uint64_t size, const char *why, struct td_error *err);
/* The same for [start, end) of `bytes`, which belong to nothing that is listed, unless they are none or are padding. */
bool td_contents_add_unread_bytes(struct td_file_contents *contents, struct td_bytes *bytes, const char *prefix,
                                  uint64_t start, uint64_t end, struct td_error *err);
/* Adds the arrays and facts of the file that lies in the storage of `holder`, with `prefix` before their names.
 * `member` is that file's own name, or NULL. What cannot be read is added as damaged; it fails as td_contents_add(). */
bool td_contents_add_nested(struct td_file_contents *contents, struct td_bytes *file, const struct td_array *holder,
                            const char *prefix, const char *member, struct td_error *err);
/* Makes the file that `file` calls `name` one of its parts, which a folder then does not list by itself. Returns its
 * number; or 0, with an error that does not name `file`, if it is missing or lies outside the folder. */
uint32_t td_contents_add_part(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                              struct td_error *err);
/* Into the natural order of their names, for a format that keeps none. */
void td_contents_sort(struct td_file_contents *contents);
/* After a fault in `file`: true, with `err` noted as damage, if the arrays found before it are worth keeping. */
bool td_contents_keep_partial(struct td_file_contents *contents, const struct td_bytes *file,
                              const struct td_error *err);
/* Long values are shortened, and facts past a thousand dropped. */
void td_contents_add_fact(struct td_file_contents *contents, const char *key, const char *value, size_t length);
/* Sets `damage` or `warning` unless it is set. */
TD_PRINTF(2) void td_contents_note(char **problem, const char *format, ...);
void td_contents_free(struct td_file_contents *contents);

/* The first bytes of a file, which tell its format. They are followed by zeros. */
struct td_file_head {
    struct td_bytes *file;
    size_t length;
    char data[4096];
};
