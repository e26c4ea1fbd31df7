build-o2/overlay/git/history_pack.o: overlay/git/history_pack.c \
 overlay/git/history_pack.h overlay/git/run.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/spawner.h overlay/tree.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h base/file.h base/log.h base/path.h \
 overlay/git/history_filter.h base/map.h overlay/git/history_trees.h
overlay/git/history_pack.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/file.h:
base/log.h:
base/path.h:
overlay/git/history_filter.h:
base/map.h:
overlay/git/history_trees.h:
