build-o2/overlay/git/clone_cache.o: overlay/git/clone_cache.c base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/map.h \
 base/path.h overlay/git/repo.h overlay/git/fetch.h \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h overlay/git/run.h base/spawner.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
base/path.h:
overlay/git/repo.h:
overlay/git/fetch.h:
overlay/git/repository.h:
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
overlay/git/run.h:
base/spawner.h:
