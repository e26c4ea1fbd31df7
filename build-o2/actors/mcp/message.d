build-o2/actors/mcp/message.o: actors/mcp/message.c actors/mcp/internal.h \
 actors/mcp/transport.h actors/mcp/mcp.h actors/runtime/actor.h \
 base/error.h base/alloc.h base/map.h base/json.h base/strlist.h \
 base/buf.h actors/mcp/routing_headers.h base/jsonrpc.h base/text.h \
 base/version.h config/secret_cache.h config/config.h
actors/mcp/internal.h:
actors/mcp/transport.h:
actors/mcp/mcp.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
actors/mcp/routing_headers.h:
base/jsonrpc.h:
base/text.h:
base/version.h:
config/secret_cache.h:
config/config.h:
