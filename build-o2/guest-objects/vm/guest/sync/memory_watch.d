build-o2/guest-objects/vm/guest/sync/memory_watch.o: \
 vm/guest/sync/memory_watch.c vm/guest/sync/memory_watch.h base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/map.h \
 base/path.h
vm/guest/sync/memory_watch.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
base/path.h:
