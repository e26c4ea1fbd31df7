build-o2/actors/job/project/upload_scan.o: \
 actors/job/project/upload_scan.c actors/job/project/upload_scan.h \
 overlay/snapshot.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h base/map.h
actors/job/project/upload_scan.h:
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
