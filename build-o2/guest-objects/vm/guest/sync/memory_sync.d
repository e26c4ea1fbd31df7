build-o2/guest-objects/vm/guest/sync/memory_sync.o: \
 vm/guest/sync/memory_sync.c vm/guest/sync/memory_sync.h vm/protocol.h \
 base/strlist.h base/buf.h base/alloc.h base/clock.h base/file.h \
 base/error.h base/limits.h base/map.h base/path.h vm/guest/guest.h \
 vm/guest/sync/memory_watch.h
vm/guest/sync/memory_sync.h:
vm/protocol.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/clock.h:
base/file.h:
base/error.h:
base/limits.h:
base/map.h:
base/path.h:
vm/guest/guest.h:
vm/guest/sync/memory_watch.h:
