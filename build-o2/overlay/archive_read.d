build-o2/overlay/archive_read.o: overlay/archive_read.c base/path.h \
 base/buf.h base/alloc.h overlay/archive.h overlay/memory_blobs.h \
 base/map.h overlay/blobs.h base/error.h base/hash.h overlay/overlay.h \
 overlay/view.h overlay/tree.h base/json.h base/strlist.h base/limits.h
base/path.h:
base/buf.h:
base/alloc.h:
overlay/archive.h:
overlay/memory_blobs.h:
base/map.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/limits.h:
