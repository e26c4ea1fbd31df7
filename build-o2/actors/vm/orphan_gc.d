build-o2/actors/vm/orphan_gc.o: actors/vm/orphan_gc.c \
 actors/vm/orphan_gc.h actors/vm/record.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h store/store.h base/map.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 actors/vm/home_server.h actors/vm/operations.h vm/driver.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h actors/vm/setup_cache.h \
 actors/vm/lifecycle.h actors/vm/deadlock.h overlay/git/history.h \
 overlay/withhold.h base/ignore.h base/clock.h base/log.h
actors/vm/orphan_gc.h:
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
actors/vm/home_server.h:
actors/vm/operations.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
actors/vm/setup_cache.h:
actors/vm/lifecycle.h:
actors/vm/deadlock.h:
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
base/clock.h:
base/log.h:
