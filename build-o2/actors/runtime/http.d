build-o2/actors/runtime/http.o: actors/runtime/http.c \
 actors/runtime/http.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h base/plain_http.h base/version.h
actors/runtime/http.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/plain_http.h:
base/version.h:
