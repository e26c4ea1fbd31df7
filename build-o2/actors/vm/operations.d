build-o2/actors/vm/operations.o: actors/vm/operations.c \
 actors/vm/operations.h actors/vm/record.h overlay/tree.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/limits.h \
 overlay/blobs.h base/hash.h store/store.h base/map.h store/db/database.h \
 store/db/fifo_semaphore.h store/db/postgres_lease.h store/events.h \
 store/event_type.h store/job_key.h store/job_status.h store/locks.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 actors/vm/home_server.h actors/vm/params.h base/clock.h base/log.h \
 store/vm_records.h
actors/vm/operations.h:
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
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
actors/vm/home_server.h:
actors/vm/params.h:
base/clock.h:
base/log.h:
store/vm_records.h:
