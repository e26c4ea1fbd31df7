build-o2/overlay/memory_blobs.o: overlay/memory_blobs.c \
 overlay/memory_blobs.h base/map.h base/alloc.h overlay/blobs.h \
 base/error.h base/hash.h base/buf.h base/limits.h
overlay/memory_blobs.h:
base/map.h:
base/alloc.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
base/buf.h:
base/limits.h:
