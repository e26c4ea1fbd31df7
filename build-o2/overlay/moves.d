build-o2/overlay/moves.o: overlay/moves.c overlay/moves.h \
 overlay/apply_journal.h overlay/tree.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h overlay/overlay.h overlay/view.h base/log.h base/map.h \
 base/path.h overlay/hunks.h overlay/place.h
overlay/moves.h:
overlay/apply_journal.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/overlay.h:
overlay/view.h:
base/log.h:
base/map.h:
base/path.h:
overlay/hunks.h:
overlay/place.h:
