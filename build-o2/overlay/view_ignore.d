build-o2/overlay/view_ignore.o: overlay/view_ignore.c \
 overlay/view_ignore.h base/map.h base/alloc.h overlay/view.h \
 overlay/tree.h base/json.h base/error.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h base/ignore.h base/path.h
overlay/view_ignore.h:
base/map.h:
base/alloc.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/ignore.h:
base/path.h:
