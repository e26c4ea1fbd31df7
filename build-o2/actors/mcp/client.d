build-o2/actors/mcp/client.o: actors/mcp/client.c \
 actors/mcp/credentials.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h base/json.h base/strlist.h base/buf.h \
 actors/mcp/internal.h actors/mcp/transport.h actors/mcp/mcp.h
actors/mcp/credentials.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
actors/mcp/internal.h:
actors/mcp/transport.h:
actors/mcp/mcp.h:
