build-o2/overlay/git/history.o: overlay/git/history.c \
 overlay/git/history.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h overlay/tree.h base/limits.h overlay/blobs.h \
 base/hash.h overlay/withhold.h base/ignore.h base/clock.h base/file.h \
 base/log.h base/map.h base/path.h overlay/git/history_filter.h \
 overlay/git/history_pack.h overlay/git/run.h base/spawner.h
overlay/git/history.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/clock.h:
base/file.h:
base/log.h:
base/map.h:
base/path.h:
overlay/git/history_filter.h:
overlay/git/history_pack.h:
overlay/git/run.h:
base/spawner.h:
