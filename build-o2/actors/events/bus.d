build-o2/actors/events/bus.o: actors/events/bus.c actors/events/bus.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h \
 store/store.h base/json.h base/strlist.h base/buf.h overlay/blobs.h \
 base/hash.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h base/clock.h
actors/events/bus.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
store/store.h:
base/json.h:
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
