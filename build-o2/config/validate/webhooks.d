build-o2/config/validate/webhooks.o: config/validate/webhooks.c \
 config/validate/webhooks.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/plain_http.h \
 config/validate/config.h
config/validate/webhooks.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/plain_http.h:
config/validate/config.h:
