build-o2/overlay/workflows.o: overlay/workflows.c overlay/workflows.h \
 overlay/view.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 base/ignore.h base/log.h base/map.h base/path.h
overlay/workflows.h:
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
base/ignore.h:
base/log.h:
base/map.h:
base/path.h:
