build-o2/actors/budget/budget.o: actors/budget/budget.c \
 actors/budget/budget.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h store/batches.h config/config.h base/json.h base/strlist.h \
 base/buf.h store/store.h overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 base/log.h
actors/budget/budget.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/batches.h:
config/config.h:
base/json.h:
base/strlist.h:
base/buf.h:
store/store.h:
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
base/log.h:
