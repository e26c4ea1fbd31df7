build-o2/actors/broker/allowlist.o: actors/broker/allowlist.c \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
