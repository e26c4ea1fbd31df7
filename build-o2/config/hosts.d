build-o2/config/hosts.o: config/hosts.c config/hosts.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
