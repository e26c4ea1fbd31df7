build-o2/overlay/git/fetch.o: overlay/git/fetch.c overlay/git/fetch.h \
 overlay/git/repository.h overlay/snapshot.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 overlay/git/run.h base/spawner.h base/log.h base/plain_http.h \
 base/text.h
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
base/plain_http.h:
base/text.h:
