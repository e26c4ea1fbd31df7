build-o2/overlay/scan_reuse.o: overlay/scan_reuse.c base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/path.h \
 overlay/fields.h overlay/scan_internal.h overlay/git/worktree.h \
 base/json.h base/map.h overlay/inputs.h overlay/snapshot.h \
 overlay/tree.h base/limits.h overlay/blobs.h base/hash.h \
 overlay/withhold.h base/ignore.h overlay/stat_cache.h overlay/stamp.h \
 base/clock.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
overlay/fields.h:
overlay/scan_internal.h:
overlay/git/worktree.h:
base/json.h:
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
