build-o2/overlay/git/submodule.o: overlay/git/submodule.c base/path.h \
 base/buf.h base/alloc.h overlay/git/read_commit.h overlay/git/repo.h \
 overlay/git/fetch.h overlay/git/repository.h overlay/snapshot.h \
 overlay/tree.h base/json.h base/error.h base/strlist.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 overlay/git/run.h base/spawner.h overlay/git/scratch.h
base/path.h:
base/buf.h:
base/alloc.h:
overlay/git/read_commit.h:
overlay/git/repo.h:
overlay/git/fetch.h:
overlay/git/repository.h:
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/strlist.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
overlay/git/run.h:
base/spawner.h:
overlay/git/scratch.h:
