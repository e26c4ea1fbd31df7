build-o2/config/validate/platforms.o: config/validate/platforms.c \
 config/validate/platforms.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h config/validate/config.h config/config.h
config/validate/platforms.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/validate/config.h:
config/config.h:
