build-o2/actors/vm/warm_pool.o: actors/vm/warm_pool.c \
 actors/vm/warm_pool.h actors/runtime/actor.h base/error.h base/alloc.h \
 base/map.h store/store.h base/json.h base/strlist.h base/buf.h \
 overlay/blobs.h base/hash.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/vm/operations.h actors/vm/record.h overlay/tree.h base/limits.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 actors/vm/params.h actors/vm/provision.h actors/vm/lifecycle.h \
 actors/vm/deadlock.h overlay/git/history.h overlay/withhold.h \
 base/ignore.h base/clock.h base/log.h
actors/vm/warm_pool.h:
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
actors/vm/operations.h:
actors/vm/record.h:
overlay/tree.h:
base/limits.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
actors/vm/params.h:
actors/vm/provision.h:
actors/vm/lifecycle.h:
actors/vm/deadlock.h:
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
base/clock.h:
base/log.h:
