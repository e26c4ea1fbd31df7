build-o2/store/memory/proposals.o: store/memory/proposals.c base/text.h \
 base/strlist.h base/buf.h base/alloc.h store/memory/sql.h \
 store/job_access.h store/store.h base/json.h base/error.h base/map.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 store/memory/memory.h overlay/tree.h base/limits.h
base/text.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
store/memory/sql.h:
store/job_access.h:
store/store.h:
base/json.h:
base/error.h:
base/map.h:
overlay/blobs.h:
base/hash.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
store/memory/memory.h:
overlay/tree.h:
base/limits.h:
