build-o2/actors/broker/upstream.o: actors/broker/upstream.c \
 actors/broker/upstream.h actors/broker/allowlist.h config/hosts.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h
actors/broker/upstream.h:
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
