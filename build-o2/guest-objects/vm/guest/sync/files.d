build-o2/guest-objects/vm/guest/sync/files.o: vm/guest/sync/files.c \
 vm/guest/sync/files.h vm/protocol.h base/strlist.h base/buf.h \
 base/alloc.h base/file.h base/error.h base/file_copy.h base/limits.h \
 base/map.h base/path.h base/wildcard.h vm/guest/guest.h \
 vm/guest/sync/cache.h vm/guest/sync/tracker.h
vm/guest/sync/files.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/file_copy.h:
base/limits.h:
base/map.h:
base/path.h:
base/wildcard.h:
vm/guest/guest.h:
vm/guest/sync/cache.h:
vm/guest/sync/tracker.h:
