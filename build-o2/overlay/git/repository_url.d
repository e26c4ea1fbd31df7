build-o2/overlay/git/repository_url.o: overlay/git/repository_url.c \
 base/path.h base/buf.h base/alloc.h base/plain_http.h base/error.h \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/strlist.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h overlay/git/run.h base/spawner.h
base/path.h:
base/buf.h:
base/alloc.h:
base/plain_http.h:
base/error.h:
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
