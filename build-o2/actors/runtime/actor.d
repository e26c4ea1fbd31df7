build-o2/actors/runtime/actor.o: actors/runtime/actor.c \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 actors/runtime/workers.h base/buf.h base/log.h
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
actors/runtime/workers.h:
base/buf.h:
base/log.h:
