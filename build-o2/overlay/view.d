build-o2/overlay/view.o: overlay/view.c overlay/view.h overlay/tree.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h base/path.h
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
base/path.h:
