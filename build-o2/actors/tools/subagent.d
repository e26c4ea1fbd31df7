build-o2/actors/tools/subagent.o: actors/tools/subagent.c \
 actors/tools/subagent.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/map.h overlay/view.h overlay/tree.h \
 base/limits.h overlay/blobs.h base/hash.h store/job_status.h
actors/tools/subagent.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/map.h:
overlay/view.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/job_status.h:
