build-o2/cli/changes/branch_commit.o: cli/changes/branch_commit.c \
 cli/changes/branch_commit.h overlay/memory_blobs.h base/map.h \
 base/alloc.h overlay/blobs.h base/error.h base/hash.h base/buf.h \
 overlay/overlay.h overlay/view.h overlay/tree.h base/json.h \
 base/strlist.h base/limits.h base/file.h base/path.h base/spawner.h \
 overlay/apply.h overlay/pathspec.h
cli/changes/branch_commit.h:
overlay/memory_blobs.h:
base/map.h:
base/alloc.h:
overlay/blobs.h:
base/error.h:
base/hash.h:
base/buf.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/strlist.h:
base/limits.h:
base/file.h:
base/path.h:
base/spawner.h:
overlay/apply.h:
overlay/pathspec.h:
