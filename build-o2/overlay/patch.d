build-o2/overlay/patch.o: overlay/patch.c overlay/patch.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h base/file.h base/path.h base/text.h overlay/git/libgit2.h
overlay/patch.h:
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
base/file.h:
base/path.h:
base/text.h:
overlay/git/libgit2.h:
