build-o2/actors/mcp/http.o: actors/mcp/http.c actors/runtime/http.h \
 actors/mcp/transport.h actors/mcp/mcp.h actors/runtime/actor.h \
 base/error.h base/alloc.h base/map.h base/json.h base/strlist.h \
 base/buf.h base/log.h base/sse.h base/text.h config/secret_cache.h \
 config/config.h config/secret_scope.h
actors/runtime/http.h:
actors/mcp/transport.h:
actors/mcp/mcp.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/log.h:
base/sse.h:
base/text.h:
config/secret_cache.h:
config/config.h:
config/secret_scope.h:
