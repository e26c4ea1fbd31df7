build-o2/config/secret_cache.o: config/secret_cache.c \
 config/secret_cache.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/clock.h base/hash.h \
 base/log.h base/map.h config/dummy_secret.h
config/secret_cache.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/clock.h:
base/hash.h:
base/log.h:
base/map.h:
config/dummy_secret.h:
