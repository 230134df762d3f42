/* A hash map from byte strings to pointers or numbers. A zeroed one is empty. Not thread-safe. */
#pragma once

#include "core/base/alloc.h"

/* Entries never move, so `key` (a NUL-terminated copy) also serves as an interned string. */
struct td_entry {
    union {
        void *pointer;
        uint64_t number;
    };
    size_t length;
    _Alignas(8) char key[];
};

struct td_map {
    struct td_entry **slots; /* `capacity` of them, NULL where free */
    size_t count, capacity;
};

struct td_entry *td_map_find(const struct td_map *map, const void *key, size_t length);
/* Finds the entry, or adds one whose value is zero. */
TD_NEVER_NULL struct td_entry *td_map_at(struct td_map *map, const void *key, size_t length);
/* The pointer stored under a C string, or NULL. */
void *td_map_get(const struct td_map *map, const char *key);
void td_map_put(struct td_map *map, const char *key, void *pointer);
/* Calls `release`, if given, on each pointer that is not NULL. */
void td_map_free(struct td_map *map, void (*release)(void *));

uint64_t td_hash(const void *bytes, size_t length, uint64_t seed);
/* NULL counts as the empty text. */
uint64_t td_hash_text(const char *text, uint64_t seed);
