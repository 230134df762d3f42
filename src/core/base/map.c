#include "core/base/map.h"

#include <xxhash.h>

uint64_t td_hash(const void *bytes, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, length, seed);
}

uint64_t td_hash_text(const char *text, uint64_t seed)
{
    return text ? td_hash(text, strlen(text), seed) : td_hash("", 0, seed);
}

static struct td_entry **slot_for(const struct td_map *map, const void *key, size_t length)
{
    for (size_t at = td_hash(key, length, 0);; at++) {
        struct td_entry **slot = &map->slots[at & (map->capacity - 1)];
        if (!*slot || ((*slot)->length == length && (!length || memcmp((*slot)->key, key, length) == 0)))
            return slot;
    }
}

static void enlarge(struct td_map *map)
{
    struct td_map old = *map;
    map->capacity = TD_MAX(16, 2 * old.capacity);
    map->slots = td_calloc(map->capacity, sizeof(struct td_entry *));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_for(map, old.slots[i]->key, old.slots[i]->length) = old.slots[i];
    free(old.slots);
}

struct td_entry *td_map_find(const struct td_map *map, const void *key, size_t length)
{
    return map->count ? *slot_for(map, key, length) : NULL;
}

struct td_entry *td_map_at(struct td_map *map, const void *key, size_t length)
{
    if (2 * map->count >= map->capacity)
        enlarge(map);
    struct td_entry **slot = slot_for(map, key, length);
    if (!*slot) {
        *slot = td_calloc(1, sizeof **slot + length + 1);
        (*slot)->length = length;
        if (length)
            memcpy((*slot)->key, key, length);
        map->count++;
    }
    return *slot;
}

void *td_map_get(const struct td_map *map, const char *key)
{
    struct td_entry *entry = td_map_find(map, key, strlen(key));
    return entry ? entry->pointer : NULL;
}

void td_map_put(struct td_map *map, const char *key, void *pointer)
{
    td_map_at(map, key, strlen(key))->pointer = pointer;
}

void td_map_free(struct td_map *map, void (*release)(void *))
{
    for (size_t i = 0; i < map->capacity; i++) {
        if (release && map->slots[i] && map->slots[i]->pointer)
            release(map->slots[i]->pointer);
        free(map->slots[i]);
    }
    free(map->slots);
    *map = (struct td_map){ 0 };
}
