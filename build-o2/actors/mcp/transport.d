build-o2/actors/mcp/transport.o: actors/mcp/transport.c \
 actors/mcp/transport.h actors/mcp/mcp.h actors/runtime/actor.h \
 base/error.h base/alloc.h base/map.h base/json.h base/strlist.h \
 base/buf.h
actors/mcp/transport.h:
actors/mcp/mcp.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
