#include "actors/job/actor_map.h"

actor_id actor_map_get(const struct map *map, const char *name)
{
    const actor_id *id = map_get(map, name);
    return id ? *id : 0;
}

void actor_map_put(struct map *map, const char *name, actor_id id)
{
    actor_id *copy = NEW(actor_id);
    *copy = id;
    free(map_put(map, name, copy));
}

const char *actor_map_name_of(const struct map *map, actor_id id)
{
    MAP_EACH(item, map)
        if (*(actor_id *)item->value == id)
            return item->key;
    return NULL;
}

void actor_map_stop_all(struct map *map)
{
    MAP_EACH(item, map)
        actor_stop(*(actor_id *)item->value);
    map_release(map, free);
}
