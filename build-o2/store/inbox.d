build-o2/store/inbox.o: store/inbox.c store/inbox.h store/inbox_type.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 store/store.h base/map.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h store/audit.h
store/inbox.h:
store/inbox_type.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
store/store.h:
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
store/audit.h:
