build-o2/guest-objects/vm/guest/sync/open_files.o: \
 vm/guest/sync/open_files.c vm/guest/sync/open_files.h base/map.h \
 base/alloc.h base/file.h base/error.h base/strlist.h base/buf.h \
 base/path.h
vm/guest/sync/open_files.h:
base/map.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/path.h:
