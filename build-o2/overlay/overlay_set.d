build-o2/overlay/overlay_set.o: overlay/overlay_set.c \
 overlay/overlay_set.h overlay/memory_blobs.h base/map.h base/alloc.h \
 overlay/blobs.h base/error.h base/hash.h base/buf.h overlay/overlay.h \
 overlay/view.h overlay/tree.h base/json.h base/strlist.h base/limits.h \
 base/path.h overlay/archive.h
overlay/overlay_set.h:
overlay/memory_blobs.h:
base/map.h:
base/alloc.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/limits.h:
base/path.h:
overlay/archive.h:
