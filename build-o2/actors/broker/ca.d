build-o2/actors/broker/ca.o: actors/broker/ca.c actors/broker/ca.h \
 base/buf.h base/alloc.h base/error.h base/file.h base/strlist.h \
 base/map.h base/path.h config/hosts.h base/json.h
actors/broker/ca.h:
base/buf.h:
base/alloc.h:
base/error.h:
base/file.h:
base/strlist.h:
base/map.h:
base/path.h:
config/hosts.h:
base/json.h:
