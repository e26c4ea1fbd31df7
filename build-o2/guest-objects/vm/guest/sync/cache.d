build-o2/guest-objects/vm/guest/sync/cache.o: vm/guest/sync/cache.c \
 vm/guest/sync/cache.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/strlist.h base/file_copy.h base/map.h base/path.h vm/guest/guest.h \
 vm/protocol.h
vm/guest/sync/cache.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/file_copy.h:
base/map.h:
base/path.h:
vm/guest/guest.h:
vm/protocol.h:
