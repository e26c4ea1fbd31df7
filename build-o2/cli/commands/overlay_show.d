build-o2/cli/commands/overlay_show.o: cli/commands/overlay_show.c \
 base/path.h base/buf.h base/alloc.h cli/commands/diff.h cli/command.h \
 base/json.h base/error.h base/strlist.h base/map.h cli/commands/table.h \
 store/job_status.h overlay/overlay.h overlay/view.h overlay/tree.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/archive.h \
 overlay/memory_blobs.h
base/path.h:
base/buf.h:
base/alloc.h:
cli/commands/diff.h:
cli/command.h:
base/json.h:
base/error.h:
base/strlist.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/archive.h:
overlay/memory_blobs.h:
