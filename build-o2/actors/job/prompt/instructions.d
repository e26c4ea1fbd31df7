build-o2/actors/job/prompt/instructions.o: \
 actors/job/prompt/instructions.c actors/job/prompt/instructions.h \
 base/map.h base/alloc.h overlay/project_files.h overlay/view.h \
 overlay/tree.h base/json.h base/error.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h store/memory/view.h \
 store/memory/memory.h store/store.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/tools/files/unreadable.h base/ignore.h store/users.h \
 base/front_matter.h base/markdown.h base/path.h base/text.h \
 base/wildcard.h
actors/job/prompt/instructions.h:
base/map.h:
base/alloc.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/memory/view.h:
store/memory/memory.h:
store/store.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
actors/tools/files/unreadable.h:
base/ignore.h:
store/users.h:
base/front_matter.h:
base/markdown.h:
base/path.h:
base/text.h:
base/wildcard.h:
