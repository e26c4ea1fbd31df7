build-o2/overlay/place.o: overlay/place.c overlay/place.h overlay/tree.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h base/file.h
overlay/place.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/file.h:
