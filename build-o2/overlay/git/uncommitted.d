build-o2/overlay/git/uncommitted.o: overlay/git/uncommitted.c \
 overlay/git/uncommitted.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h base/file.h \
 base/log.h base/map.h base/path.h overlay/fields.h overlay/git/blob.h \
 overlay/git/run.h base/spawner.h
overlay/git/uncommitted.h:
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
base/file.h:
base/log.h:
base/map.h:
base/path.h:
overlay/fields.h:
overlay/git/blob.h:
overlay/git/run.h:
base/spawner.h:
