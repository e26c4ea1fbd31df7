/* A hash table from strings to pointers. It copies its keys. A zeroed struct is empty. */
#pragma once
#include "base/alloc.h"

struct map_item {
    struct map_item *next;
    void *value;
    char key[];
};

struct map {
    struct map_item **buckets;
    size_t width, count; /* the numbers of buckets and of items */
};

void *map_get(const struct map *map, const char *key);
/* Returns the map's own copy of `key`, which must be present. */
const char *map_key(const struct map *map, const char *key);
/* Both return the previous value, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);
/* Adds `key` to a map that is used as a set. Returns false if it was already there. */
bool map_add(struct map *map, const char *key);
void map_release(struct map *map, void (*free_value)(void *));

/* Visits every item, in no particular order. The map must not change during the loop. */
#define MAP_EACH(item, map)                                                                        \
    for (struct map_item * (item) = map_next((map), NULL); (item); (item) = map_next((map), (item)))
struct map_item *map_next(const struct map *map, const struct map_item *after);

/* FNV-1a, for hash tables and for detecting changes. It does not resist forgery. */
#define CHECKSUM_START 0xcbf29ce484222325ULL
uint64_t checksum(uint64_t state, const void *bytes, size_t size);

/* A number formatted for use as a map key. */
struct number_key {
    char text[24];
};

struct number_key number_key(uint64_t id);
