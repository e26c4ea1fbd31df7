build-o2/actors/runtime/workers.o: actors/runtime/workers.c \
 actors/runtime/workers.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h base/log.h
actors/runtime/workers.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/log.h:
