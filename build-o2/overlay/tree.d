build-o2/overlay/tree.o: overlay/tree.c overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
