build-o2/store/memory/erase.o: store/memory/erase.c base/clock.h \
 store/audit.h store/store.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/map.h overlay/blobs.h base/hash.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/events.h store/event_type.h store/job_key.h store/job_status.h \
 store/locks.h store/blob_gc.h store/memory/sql.h store/job_access.h \
 store/memory/memory.h overlay/tree.h base/limits.h store/search/search.h
base/clock.h:
store/audit.h:
store/store.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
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
store/blob_gc.h:
store/memory/sql.h:
store/job_access.h:
store/memory/memory.h:
overlay/tree.h:
base/limits.h:
store/search/search.h:
