build-o2/store/memory/skills.o: store/memory/skills.c \
 store/memory/skills.h overlay/project_files.h overlay/view.h \
 overlay/tree.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/limits.h overlay/blobs.h base/hash.h base/front_matter.h \
 base/map.h base/path.h base/text.h store/memory/memory.h store/store.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h
store/memory/skills.h:
overlay/project_files.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/front_matter.h:
base/map.h:
base/path.h:
base/text.h:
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
