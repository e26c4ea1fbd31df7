build-o2/overlay/apply.o: overlay/apply.c overlay/apply.h \
 overlay/memory_blobs.h base/map.h base/alloc.h overlay/blobs.h \
 base/error.h base/hash.h base/buf.h overlay/overlay.h overlay/view.h \
 overlay/tree.h base/json.h base/strlist.h base/limits.h \
 overlay/pathspec.h base/credential_files.h base/file.h base/log.h \
 base/path.h overlay/merge.h overlay/moves.h overlay/apply_journal.h \
 overlay/place.h overlay/round.h overlay/receipt.h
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
base/credential_files.h:
base/file.h:
base/log.h:
base/path.h:
overlay/merge.h:
overlay/moves.h:
overlay/apply_journal.h:
overlay/place.h:
overlay/round.h:
overlay/receipt.h:
