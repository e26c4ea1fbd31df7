#include "base/map.h"

uint64_t checksum(uint64_t state, const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size--; at++)
        state = (state ^ *at) * 0x100000001b3ULL;
    return state;
}

static size_t bucket_of(const struct map *map, const char *key)
{
    uint64_t sum = checksum(CHECKSUM_START, key, strlen(key));
    return (size_t)(sum ^ sum >> 32) & (map->width - 1);
}

static struct map_item **find(const struct map *map, const char *key)
{
    struct map_item **link = &map->buckets[bucket_of(map, key)];
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->next;
    return link;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->width = old.width ? old.width * 2 : 8;
    map->buckets = xcalloc(map->width, sizeof(struct map_item *));
    for (size_t i = 0; i < old.width; i++) {
        for (struct map_item *item = old.buckets[i], *next; item; item = next) {
            struct map_item **head = &map->buckets[bucket_of(map, item->key)];
            next = item->next;
            item->next = *head;
            *head = item;
        }
    }
    free(old.buckets);
}

void *map_get(const struct map *map, const char *key)
{
    struct map_item *item = map->width ? *find(map, key) : NULL;
    return item ? item->value : NULL;
}

const char *map_key(const struct map *map, const char *key)
{
    return (*find(map, key))->key;
}

void *map_put(struct map *map, const char *key, void *value)
{
    if (map->count >= map->width)
        grow(map);
    struct map_item **link = find(map, key);
    if (!*link) {
        size_t size = strlen(key) + 1;
        *link = xcalloc(1, sizeof(struct map_item) + size);
        memcpy((*link)->key, key, size);
        map->count++;
    }
    void *old = (*link)->value;
    (*link)->value = value;
    return old;
}

bool map_add(struct map *map, const char *key)
{
    static char present;
    return !map_put(map, key, &present);
}

void *map_remove(struct map *map, const char *key)
{
    struct map_item **link = map->width ? find(map, key) : NULL;
    if (!link || !*link)
        return NULL;
    struct map_item *item = *link;
    void *value = item->value;
    *link = item->next;
    map->count--;
    free(item);
    return value;
}

struct map_item *map_next(const struct map *map, const struct map_item *after)
{
    if (after && after->next)
        return after->next;
    for (size_t i = after ? bucket_of(map, after->key) + 1 : 0; i < map->width; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}

void map_release(struct map *map, void (*free_value)(void *))
{
    for (size_t i = 0; i < map->width; i++) {
        for (struct map_item *item = map->buckets[i], *next; item; item = next) {
            next = item->next;
            if (free_value)
                free_value(item->value);
            free(item);
        }
    }
    free(map->buckets);
    *map = (struct map){0};
}

struct number_key number_key(uint64_t id)
{
    struct number_key key = {0};
    for (size_t i = id ? (size_t)(67 - __builtin_clzll(id)) / 4 : 1; i--; id >>= 4)
        key.text[i] = "0123456789abcdef"[id & 15];
    return key;
}
