build-o2/actors/job/actor_map.o: actors/job/actor_map.c \
 actors/job/actor_map.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h
actors/job/actor_map.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
