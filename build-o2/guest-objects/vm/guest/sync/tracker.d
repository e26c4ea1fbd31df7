build-o2/guest-objects/vm/guest/sync/tracker.o: vm/guest/sync/tracker.c \
 vm/guest/sync/tracker.h base/strlist.h base/buf.h base/alloc.h \
 base/clock.h base/file.h base/error.h base/limits.h base/path.h \
 vm/guest/sync/left_out.h vm/protocol.h vm/guest/sync/open_files.h \
 base/map.h vm/guest/sync/repository.h base/ignore.h \
 vm/guest/sync/tracker_tree.h vm/guest/sync/virtualenv.h
vm/guest/sync/tracker.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/clock.h:
base/file.h:
base/error.h:
base/limits.h:
base/path.h:
vm/guest/sync/left_out.h:
vm/protocol.h:
vm/guest/sync/open_files.h:
base/map.h:
vm/guest/sync/repository.h:
base/ignore.h:
vm/guest/sync/tracker_tree.h:
vm/guest/sync/virtualenv.h:
