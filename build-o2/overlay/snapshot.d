build-o2/overlay/snapshot.o: overlay/snapshot.c overlay/snapshot.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h base/map.h overlay/scan.h
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/map.h:
overlay/scan.h:
