build-o2/overlay/git/repo.o: overlay/git/repo.c overlay/git/repo.h \
 overlay/git/fetch.h overlay/git/repository.h overlay/snapshot.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h overlay/git/run.h base/spawner.h base/log.h base/map.h \
 base/path.h
overlay/git/repo.h:
overlay/git/fetch.h:
overlay/git/repository.h:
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
overlay/git/run.h:
base/spawner.h:
base/log.h:
base/map.h:
base/path.h:
