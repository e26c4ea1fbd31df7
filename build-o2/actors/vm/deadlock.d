build-o2/actors/vm/deadlock.o: actors/vm/deadlock.c actors/vm/deadlock.h \
 actors/vm/record.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 store/store.h base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/clock.h
actors/vm/deadlock.h:
actors/vm/record.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
store/store.h:
base/map.h:
store/db/database.h:
store/db/fifo_semaphore.h:
store/db/postgres_lease.h:
store/events.h:
store/event_type.h:
store/job_key.h:
store/job_status.h:
store/locks.h:
base/clock.h:
