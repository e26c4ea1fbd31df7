build-o2/overlay/scan_warnings.o: overlay/scan_warnings.c base/text.h \
 base/strlist.h base/buf.h base/alloc.h overlay/scan_internal.h \
 overlay/git/worktree.h base/json.h base/error.h base/map.h \
 overlay/inputs.h overlay/snapshot.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 overlay/stat_cache.h overlay/stamp.h base/clock.h
base/text.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
overlay/scan_internal.h:
overlay/git/worktree.h:
base/json.h:
base/error.h:
base/map.h:
overlay/inputs.h:
overlay/snapshot.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
overlay/stat_cache.h:
overlay/stamp.h:
base/clock.h:
