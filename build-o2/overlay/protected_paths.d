build-o2/overlay/protected_paths.o: overlay/protected_paths.c \
 overlay/protected_paths.h overlay/view.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h base/ignore.h
overlay/protected_paths.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/ignore.h:
