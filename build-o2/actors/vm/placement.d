build-o2/actors/vm/placement.o: actors/vm/placement.c \
 actors/vm/placement.h actors/vm/lifecycle.h actors/vm/deadlock.h \
 actors/vm/record.h overlay/tree.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/limits.h overlay/blobs.h base/hash.h \
 store/store.h base/map.h store/db/database.h store/db/fifo_semaphore.h \
 store/db/postgres_lease.h store/events.h store/event_type.h \
 store/job_key.h store/job_status.h store/locks.h overlay/git/history.h \
 overlay/withhold.h base/ignore.h vm/driver.h vm/bootstrap.h \
 vm/guest_program.h vm/stream.h base/clock.h base/file.h base/log.h \
 base/path.h
actors/vm/placement.h:
actors/vm/lifecycle.h:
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
overlay/git/history.h:
overlay/withhold.h:
base/ignore.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
