build-o2/actors/mcp/session.o: actors/mcp/session.c actors/mcp/internal.h \
 actors/mcp/transport.h actors/mcp/mcp.h actors/runtime/actor.h \
 base/error.h base/alloc.h base/map.h base/json.h base/strlist.h \
 base/buf.h base/jsonrpc.h base/log.h base/text.h config/secret_cache.h \
 config/config.h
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
base/jsonrpc.h:
base/log.h:
base/text.h:
config/secret_cache.h:
config/config.h:
