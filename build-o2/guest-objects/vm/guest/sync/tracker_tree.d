build-o2/guest-objects/vm/guest/sync/tracker_tree.o: \
 vm/guest/sync/tracker_tree.c vm/guest/sync/tracker_tree.h base/ignore.h \
 base/strlist.h base/buf.h base/alloc.h base/map.h base/clock.h \
 base/file.h base/error.h vm/guest/sync/repository.h
vm/guest/sync/tracker_tree.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/map.h:
base/clock.h:
base/file.h:
base/error.h:
vm/guest/sync/repository.h:
