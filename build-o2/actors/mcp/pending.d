build-o2/actors/mcp/pending.o: actors/mcp/pending.c actors/mcp/internal.h \
 actors/mcp/transport.h actors/mcp/mcp.h actors/runtime/actor.h \
 base/error.h base/alloc.h base/map.h base/json.h base/strlist.h \
 base/buf.h base/jsonrpc.h base/log.h config/secret_cache.h \
 config/config.h config/tool_timeout.h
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
config/secret_cache.h:
config/config.h:
config/tool_timeout.h:
