build-o2/overlay/receipt.o: overlay/receipt.c overlay/receipt.h \
 overlay/memory_blobs.h base/map.h base/alloc.h overlay/blobs.h \
 base/error.h base/hash.h base/buf.h overlay/overlay.h overlay/view.h \
 overlay/tree.h base/json.h base/strlist.h base/limits.h base/clock.h \
 base/file.h base/log.h base/path.h overlay/archive.h
overlay/receipt.h:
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
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
overlay/archive.h:
