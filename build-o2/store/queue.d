build-o2/store/queue.o: store/queue.c store/queue.h base/map.h \
 base/alloc.h store/store.h base/json.h base/error.h base/strlist.h \
 base/buf.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/clock.h
store/queue.h:
base/map.h:
base/alloc.h:
store/store.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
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
