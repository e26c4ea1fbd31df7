build-o2/overlay/git/refs.o: overlay/git/refs.c base/log.h base/error.h \
 base/alloc.h base/path.h base/buf.h overlay/git/repo.h \
 overlay/git/fetch.h overlay/git/repository.h overlay/snapshot.h \
 overlay/tree.h base/json.h base/strlist.h base/limits.h overlay/blobs.h \
 base/hash.h overlay/withhold.h base/ignore.h overlay/git/run.h \
 base/spawner.h
base/log.h:
base/error.h:
base/alloc.h:
base/path.h:
base/buf.h:
overlay/git/repo.h:
overlay/git/fetch.h:
overlay/git/repository.h:
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
overlay/git/run.h:
base/spawner.h:
