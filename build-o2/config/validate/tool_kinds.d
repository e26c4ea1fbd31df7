build-o2/config/validate/tool_kinds.o: config/validate/tool_kinds.c \
 base/plain_http.h base/error.h base/alloc.h base/schema.h base/json.h \
 base/strlist.h base/buf.h config/placeholders.h config/url_host.h \
 config/hosts.h config/validate/config.h config/config.h
base/plain_http.h:
base/error.h:
base/alloc.h:
base/schema.h:
base/json.h:
base/strlist.h:
base/buf.h:
config/placeholders.h:
config/url_host.h:
config/hosts.h:
config/validate/config.h:
config/config.h:
