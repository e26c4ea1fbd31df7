build-o2/overlay/archive_write.o: overlay/archive_write.c base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h overlay/archive.h \
 overlay/memory_blobs.h base/map.h overlay/blobs.h base/hash.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/json.h \
 base/limits.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/archive.h:
overlay/memory_blobs.h:
base/map.h:
overlay/blobs.h:
base/hash.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/limits.h:
