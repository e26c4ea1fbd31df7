build-o2/overlay/blobs.o: overlay/blobs.c overlay/blobs.h base/error.h \
 base/alloc.h base/hash.h base/buf.h
overlay/blobs.h:
base/error.h:
base/alloc.h:
base/hash.h:
base/buf.h:
