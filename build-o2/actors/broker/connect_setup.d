build-o2/actors/broker/connect_setup.o: actors/broker/connect_setup.c \
 actors/broker/connect_setup.h actors/broker/upstream.h \
 actors/broker/allowlist.h config/hosts.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h actors/runtime/actor.h base/map.h \
 actors/broker/ca.h base/log.h config/secret_cache.h config/config.h
actors/broker/connect_setup.h:
actors/broker/upstream.h:
actors/broker/allowlist.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/runtime/actor.h:
base/map.h:
actors/broker/ca.h:
base/log.h:
config/secret_cache.h:
config/config.h:
