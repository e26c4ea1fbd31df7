/* A hash table from strings to pointers. It copies keys; a zeroed one is empty. */
#pragma once
#include "base/alloc.h"

struct map_item {
    struct map_item *next;
    void *value;
    char key[];
};

struct map {
    struct map_item **buckets;
    size_t width, count;
};

void *map_get(const struct map *map, const char *key);
/* The map's own copy of a key that it has. */
const char *map_key(const struct map *map, const char *key);
/* Both give the value that was there before, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);
/* Adds `key` to a map that is used as a set; false if it was there. */
bool map_add(struct map *map, const char *key);
void map_release(struct map *map, void (*free_value)(void *));

/* Visits every item, in no order. The map must not change meanwhile. */
#define MAP_EACH(item, map)                                                                        \
    for (struct map_item * (item) = map_next((map), NULL); (item); (item) = map_next((map), (item)))
struct map_item *map_next(const struct map *map, const struct map_item *after);

/* FNV-1a, for tables and for noticing change; not for anything that must resist forgery. */
#define CHECKSUM_START 0xcbf29ce484222325ULL
uint64_t checksum(uint64_t state, const void *bytes, size_t size);

/* A number as the key of a map. */
struct number_key {
    char text[24];
};

struct number_key number_key(uint64_t id);
