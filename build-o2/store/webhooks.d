build-o2/store/webhooks.o: store/webhooks.c store/webhooks.h \
 store/store.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h base/file.h store/audit.h
store/webhooks.h:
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
base/clock.h:
base/file.h:
store/audit.h:
