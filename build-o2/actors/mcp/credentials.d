build-o2/actors/mcp/credentials.o: actors/mcp/credentials.c \
 actors/mcp/credentials.h actors/runtime/actor.h base/error.h \
 base/alloc.h base/map.h base/json.h base/strlist.h base/buf.h \
 config/placeholders.h config/secret_cache.h config/config.h \
 config/secret_scope.h
actors/mcp/credentials.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/json.h:
base/strlist.h:
base/buf.h:
config/placeholders.h:
config/secret_cache.h:
config/config.h:
config/secret_scope.h:
