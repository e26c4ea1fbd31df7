build-o2/actors/mcp/routing_headers.o: actors/mcp/routing_headers.c \
 actors/mcp/routing_headers.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/hash.h
actors/mcp/routing_headers.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/hash.h:
