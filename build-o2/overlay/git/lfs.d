build-o2/overlay/git/lfs.o: overlay/git/lfs.c base/file.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/log.h base/path.h \
 overlay/git/read_commit.h overlay/git/repo.h overlay/git/fetch.h \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h overlay/git/run.h base/spawner.h overlay/git/scratch.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/log.h:
base/path.h:
overlay/git/read_commit.h:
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
overlay/git/scratch.h:
