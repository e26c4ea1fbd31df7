build-o2/config/validate/tools.o: config/validate/tools.c base/schema.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/tool_kinds.h config/validate/config.h config/config.h
base/schema.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/tool_kinds.h:
config/validate/config.h:
config/config.h:
