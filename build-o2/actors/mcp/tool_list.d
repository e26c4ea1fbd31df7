build-o2/actors/mcp/tool_list.o: actors/mcp/tool_list.c \
 actors/mcp/tool_list.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/schema.h base/text.h \
 config/secret_cache.h config/config.h config/validate/config.h
actors/mcp/tool_list.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/schema.h:
base/text.h:
config/secret_cache.h:
config/config.h:
config/validate/config.h:
