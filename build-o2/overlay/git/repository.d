build-o2/overlay/git/repository.o: overlay/git/repository.c \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h base/file.h \
 base/log.h base/map.h base/path.h overlay/git/read_commit.h \
 overlay/git/repo.h overlay/git/fetch.h overlay/git/run.h base/spawner.h \
 overlay/git/scratch.h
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
base/file.h:
base/log.h:
base/map.h:
base/path.h:
overlay/git/read_commit.h:
overlay/git/repo.h:
overlay/git/fetch.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/scratch.h:
