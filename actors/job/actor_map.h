/* Maps from names to the ids of actors. Release one with map_release(map, free). */
#pragma once
#include "actors/runtime/actor.h"

/* Returns 0 if the map has no such name. */
actor_id actor_map_get(const struct map *map, const char *name);
void actor_map_put(struct map *map, const char *name, actor_id id);
/* Returns the actor's name in the map, or NULL. */
const char *actor_map_name_of(const struct map *map, actor_id id);
/* Stops all the actors, and empties the map. */
void actor_map_stop_all(struct map *map);
