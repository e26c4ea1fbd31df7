build-o2/overlay/apply_journal.o: overlay/apply_journal.c \
 overlay/apply_journal.h overlay/tree.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h base/file.h base/log.h base/path.h overlay/overlay.h \
 overlay/view.h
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
base/file.h:
base/log.h:
base/path.h:
overlay/overlay.h:
overlay/view.h:
