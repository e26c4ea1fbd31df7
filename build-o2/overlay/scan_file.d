build-o2/overlay/scan_file.o: overlay/scan_file.c base/credential_files.h \
 base/alloc.h base/file.h base/error.h base/strlist.h base/buf.h \
 base/text.h overlay/dependencies.h overlay/inputs.h \
 overlay/scan_internal.h overlay/git/worktree.h base/json.h base/map.h \
 overlay/snapshot.h overlay/tree.h base/limits.h overlay/blobs.h \
 base/hash.h overlay/withhold.h base/ignore.h overlay/stat_cache.h \
 overlay/stamp.h base/clock.h
base/credential_files.h:
base/alloc.h:
base/file.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/text.h:
overlay/dependencies.h:
overlay/inputs.h:
overlay/scan_internal.h:
overlay/git/worktree.h:
base/json.h:
base/map.h:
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
