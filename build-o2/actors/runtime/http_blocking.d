build-o2/actors/runtime/http_blocking.o: actors/runtime/http_blocking.c \
 actors/runtime/http_blocking.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h actors/runtime/http.h
actors/runtime/http_blocking.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/runtime/http.h:
