build-o2/vm/ssh/known_hosts.o: vm/ssh/known_hosts.c vm/ssh/known_hosts.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/file.h \
 base/hash.h
vm/ssh/known_hosts.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/hash.h:
