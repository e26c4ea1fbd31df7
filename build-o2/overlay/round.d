build-o2/overlay/round.o: overlay/round.c overlay/round.h overlay/apply.h \
 overlay/memory_blobs.h base/map.h base/alloc.h overlay/blobs.h \
 base/error.h base/hash.h base/buf.h overlay/overlay.h overlay/view.h \
 overlay/tree.h base/json.h base/strlist.h base/limits.h \
 overlay/pathspec.h overlay/receipt.h overlay/merge.h overlay/place.h
overlay/round.h:
overlay/apply.h:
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
overlay/pathspec.h:
overlay/receipt.h:
overlay/merge.h:
overlay/place.h:
