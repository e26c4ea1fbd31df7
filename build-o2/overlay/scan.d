build-o2/overlay/scan.o: overlay/scan.c overlay/scan.h overlay/snapshot.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h base/credential_files.h base/file.h base/log.h base/path.h \
 overlay/dependencies.h overlay/inputs.h overlay/git/uncommitted.h \
 overlay/overlay.h overlay/view.h overlay/scan_internal.h \
 overlay/git/worktree.h base/map.h overlay/stat_cache.h overlay/stamp.h \
 base/clock.h
overlay/scan.h:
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
base/credential_files.h:
base/file.h:
base/log.h:
base/path.h:
overlay/dependencies.h:
overlay/inputs.h:
overlay/git/uncommitted.h:
overlay/overlay.h:
overlay/view.h:
overlay/scan_internal.h:
overlay/git/worktree.h:
base/map.h:
overlay/stat_cache.h:
overlay/stamp.h:
base/clock.h:
