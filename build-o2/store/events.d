build-o2/store/events.o: store/events.c store/events.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h overlay/blobs.h \
 base/hash.h store/event_type.h store/job_key.h store/job_status.h \
 base/clock.h base/log.h store/audit.h store/store.h base/map.h \
 store/db/database.h store/db/fifo_semaphore.h store/db/postgres_lease.h \
 store/locks.h store/memory/memory.h overlay/tree.h base/limits.h \
 store/webhooks.h
store/events.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/blobs.h:
base/hash.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
base/clock.h:
base/log.h:
store/audit.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/locks.h:
store/memory/memory.h:
overlay/tree.h:
base/limits.h:
store/webhooks.h:
