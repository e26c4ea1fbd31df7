build-o2/cli/batch/results.o: cli/batch/results.c cli/batch/results.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 cli/batch/file.h store/job_status.h base/json.h base/strlist.h \
 base/buf.h base/file.h base/path.h base/text.h overlay/archive.h \
 overlay/memory_blobs.h overlay/blobs.h base/hash.h overlay/overlay.h \
 overlay/view.h overlay/tree.h base/limits.h overlay/patch.h \
 store/job/usage.h
cli/batch/results.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
cli/batch/file.h:
store/job_status.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/path.h:
base/text.h:
overlay/archive.h:
overlay/memory_blobs.h:
overlay/blobs.h:
base/hash.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/patch.h:
store/job/usage.h:
