build-o2/config/tool_timeout.o: config/tool_timeout.c \
 config/tool_timeout.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h
config/tool_timeout.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
