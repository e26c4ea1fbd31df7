build-o2/overlay/merge.o: overlay/merge.c overlay/merge.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h base/path.h base/text.h overlay/git/libgit2.h \
 overlay/hunks.h
overlay/merge.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/path.h:
base/text.h:
overlay/git/libgit2.h:
overlay/hunks.h:
