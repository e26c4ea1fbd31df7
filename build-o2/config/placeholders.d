build-o2/config/placeholders.o: config/placeholders.c \
 config/placeholders.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h config/validate/config.h config/config.h
config/placeholders.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/validate/config.h:
config/config.h:
