build-o2/overlay/overlay.o: overlay/overlay.c overlay/overlay.h \
 overlay/view.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 base/path.h
overlay/overlay.h:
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
