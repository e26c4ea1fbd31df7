build-o2/guest-objects/vm/guest/sync/repository.o: \
 vm/guest/sync/repository.c vm/guest/sync/repository.h base/ignore.h \
 base/strlist.h base/buf.h base/alloc.h base/file.h base/error.h \
 base/path.h vm/guest/guest.h vm/protocol.h vm/guest/shell.h \
 vm/guest/sync/tracker_tree.h base/map.h
vm/guest/sync/repository.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/path.h:
vm/guest/guest.h:
vm/protocol.h:
vm/guest/shell.h:
vm/guest/sync/tracker_tree.h:
base/map.h:
