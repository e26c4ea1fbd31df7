build-o2/actors/runtime/loop_lag.o: actors/runtime/loop_lag.c \
 actors/runtime/loop_lag.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h base/clock.h
actors/runtime/loop_lag.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/clock.h:
